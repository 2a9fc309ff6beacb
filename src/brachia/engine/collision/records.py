"""The memory of collision detection."""

from __future__ import annotations

from brachia.kernel import Array, Calls, Fixed, Real, Record, formula
from brachia.kernel.compiling import Call
from brachia.kernel.deferred import Growth
from brachia.kernel.vectors import Vec3
from brachia.model.geometry import Edge, Face, Grid, Shape, ShapePair, Vertex

# Lengths nearer than this are equal [m]. It is far above rounding and the solver's residual, so a
# resting body keeps its points.
TIE = 1e-9
CLEAR = 1e-5  # a bound on a distance counts only by more than this, the worst error of one [m]
FLUSH = 1e-6  # surfaces this near one plane are level with each other [m]


class Contact(Record):
    """A point at which two shapes touch, or may touch within the step."""

    shape1: int
    shape2: int
    key: int  # of the pair
    settings: int  # among the collider's `pairs`
    point: Vec3  # in the world, midway between the surfaces
    normal: Vec3  # from shape1 into shape2
    distance: Real  # along the normal; negative in overlap
    margin: Real  # the distance is measured from this, at which the shapes count as touching
    condim: int
    friction: Vec3
    restitution: Real


class ContactPoint(Record):
    """The geometry of a contact."""

    point: Vec3
    normal: Vec3
    distance: Real


class Corner(Record):
    """Of a polygon that is being clipped."""

    point: Vec3
    next: int
    previous: int


class Difference(Record):
    """A point of the Minkowski difference of two shapes, and the first shape's share in it."""

    point: Vec3
    first: Vec3


class Facet(Record):
    """A triangle of the polytope that grows inside a Minkowski difference."""

    i: int
    j: int
    k: int
    normal: Vec3
    offset: Real


class Start(Record):
    """Where the bounds of a shape start, along the axis of the sweep."""

    rank: Real
    index: int


class Overlap(Record):
    """Two shapes that the broad phase has found, for sorting."""

    rank: int  # their key
    index: (
        int  # among the listed pairs; for others, -1 - (shape 1 × the number of shapes + shape 2)
    )


class Candidate(Record):
    """Two shapes that may come into contact before the next broad phase."""

    clearance: Real  # they are apart until their links' odometers add up to this
    link1: int
    link2: int
    key: int
    shape1: int
    shape2: int
    settings: int  # among the collider's `pairs`
    margin: Real
    reach: Real  # the distance of contacts at rest: the margin and the gap
    safe_travel: float  # of the smaller shape
    axis: Vec3  # that last separated them, in shape 1's frame; zero if there is none
    top1: int  # the vertices of hulls that were last the nearest along it; -1 if unknown
    top2: int


class Bounds(Record):
    """The box along the world's axes that a shape stays in during the step."""

    low: Vec3
    high: Vec3


class Collider(Record):
    """Shapes in, contacts out. Nothing that a search leaves here affects a later one's result."""

    shapes: Array[Shape]
    contacts: Array[Contact]
    count: int
    overflow: bool  # there were more contacts than room

    pairs: Fixed[Array[ShapePair]]  # the listed ones, and then one with no settings of its own
    routines: Fixed[Array[Call]]  # by the kinds of the two shapes
    vertices: Fixed[Array[Vertex]]
    edges: Fixed[Array[Edge]]
    faces: Fixed[Array[Face]]
    corners: Array[int]
    seeds: Array[int]
    visited: Array[int]  # for each vertex, the last walk over a hull that reached it
    walks: int
    frontier: Array[int]

    # the pair that a routine works on, and its answer
    first: Array[Shape]
    second: Array[Shape]
    current: int  # candidate
    margin: Real
    inflation: Real  # the distance at which they count as touching
    gap: Real  # a lower bound on their distance, which a routine may raise
    points: Array[ContactPoint]
    found: int

    # the nearest or deepest points of any two convex shapes
    general: Calls
    separate: Calls
    nearest: ContactPoint
    probe: Array[Shape]  # a point, for `signed_distance`
    differences: Array[Difference]
    facets: Array[Facet]
    horizon: Array[int]

    # thin, fast shapes
    guard: Calls
    inscribed: Array[Shape]  # a sphere that stands for a part of one

    # height fields
    grids: Fixed[Array[Grid]]
    heights: Array[float]
    field: Array[Shape]  # the pair, while `first` and `second` hold a piece of the field
    visitor: Array[Shape]
    inner: Vec3  # the visitor's, in the field's frame
    base: Real  # the field's; infinite for a visitor above it, which must not leave by the bottom
    last_axis: Vec3  # that separated it from the last edge, in the world
    pieces: Array[Shape]  # a plane for its faces, and a capsule for its edges
    gathered: Array[ContactPoint]
    gathered_count: int
    overlap: ContactPoint  # the deepest that was seen, in the field's frame, as a last resort
    gathered_growth: Growth
    point_growth: Growth
    to_field: Calls  # for `signed_distance`

    # polygons to clip
    outline1: Array[Vec3]
    outline2: Array[Vec3]
    ring: Array[Corner]

    # the broad phase
    candidates: Array[Candidate]  # by ascending key
    candidate_count: int
    due: Array[int]  # those that the narrow phase is to visit
    due_count: int
    former: Array[Candidate]
    overlaps: Array[Overlap]
    overlap_count: int
    candidate_growth: Growth
    former_growth: Growth
    due_growth: Growth
    overlap_growth: Growth
    bounds: Array[Bounds]

    # that of a large model
    sweep: Calls
    planes: Array[int]
    excluded: Array[int]
    unswept: Array[int]  # the keys of the pairs that are listed, or can never meet
    axis: int
    along_axis: Array[Start]


@formula
def offer(collider: Collider, point: Vec3, normal: Vec3, distance: float) -> None:
    """Add a point to a routine's answer if it is within the margin."""
    found = collider.found
    touch = collider.points[found]
    touch.point, touch.normal, touch.distance = point, normal, distance
    collider.found = found + (distance < collider.margin)
