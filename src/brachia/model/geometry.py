"""The tables that collision detection reads: shapes, their pairs, hulls and height fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from brachia.kernel import Real, Record, formula
from brachia.kernel.rotations import Pose
from brachia.kernel.vectors import Vec3

# Of two shapes in contact, the one of the lower kind comes first. A point is a sphere of radius 0.
PLANE, FIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, HULL = range(8)
KINDS = 8
OUTLINE_POINTS = 6  # that guard a thin, fast ellipsoid or hull
FIELD_POINTS = 8  # the most contacts of one shape with a height field


class Shape(Record):
    """A geom that can collide, or a part of one. Its frame is G, its link's L, the world's W."""

    X_WG: Pose  # set before it is searched
    travel: Real  # likewise: a bound on how far any of its points moves in the coming step
    extent: Real  # the radius about G's origin that holds it; 0 for a plane
    kind: int
    radius: Real  # a sphere or capsule is a point or segment with this much around it
    half: Vec3  # half the sides of the box that holds it, less `radius`
    centre: Vec3  # of that box, in G
    inner: Vec3  # the centre of a sphere inside it, in G
    inradius: float
    safe_travel: float  # beyond which its usual contacts may let it through; see `thin_shapes`
    X_LG: Pose
    geom: int
    number: int  # for keys: its geom's, plus the further parts of the meshes so far
    body: int
    link: int

    parent: int  # the link it does not collide with, besides its own; -1 if there is none
    static: int
    contype: int
    conaffinity: int

    priority: int
    condim: int
    friction: Vec3
    restitution: Real
    margin: float  # it touches from this far away
    gap: float  # and is searched for this much further
    skin: float  # the most that these two, or those of a pair, add to its bounds

    # of a hull
    first_vertex: int
    vertex_count: int
    first_seed: int  # see `seed_directions`
    seed_reach: int
    warp: float  # how far a vertex lies from the plane of its face, at most

    grid: int  # of a height field


class Grid(Record):
    """A height field: a solid between z = -base and a surface of triangles, from z = 0 up."""

    first: int  # of its heights, which run row by row from the least x and y
    rows: int
    columns: int
    half_x: float
    half_y: float
    top: float
    base: float
    dx: float  # the sides of a cell
    dy: float
    level: float  # nodes this near one plane lie in it
    reach: float  # up to which `signed_distance` is exact


class ShapePair(Record):
    """Two shapes to test in every step. A negative setting is taken from the shapes."""

    key: int
    shape1: int
    shape2: int
    condim: int
    friction: Vec3
    restitution: float
    margin: float  # NaN to take it from the shapes, since it may be negative
    gap: float


# The settings of a `ShapePair` that takes them all from its shapes.
UNSET = {"condim": -1, "friction": (-1, -1, -1), "restitution": -1, "margin": np.nan, "gap": -1}


class Vertex(Record):
    """A vertex of a hull, and the edges that leave it."""

    position: Vec3
    first_edge: int
    edge_count: int


class Edge(Record):
    """An edge of a hull's triangles, and the faces on its sides; -1 on a hull that is a line."""

    end: Vec3  # the position of `to`, beside the others that a walk reads
    to: int
    left: int
    right: int
    length: float


class Face(Record):
    """A convex polygon of a hull. Its corners run counter-clockwise, seen from outside."""

    normal: Vec3
    first_corner: int
    corner_count: int


def seed_directions(reach: int) -> np.ndarray:
    """The directions of a hull's support table, which holds its farthest vertex along each.

    They are the whole vectors on the faces +x, -x, +y, -y, +z and -z of a cube.
    """
    row, column = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
    faces = [np.c_[np.full(len(row), sign * reach), row, column] for sign in (1, -1)]
    return np.concatenate([np.roll(face, axis, axis=1) for axis in range(3) for face in faces])


@formula
def may_collide(a: Any, b: Any) -> Any:
    """Whether the masks and links of two shapes let them collide. It also takes columns."""
    masks = ((a.contype & b.conaffinity) | (b.contype & a.conaffinity)) != 0
    related = (a.link == b.link) | (a.parent == b.link) | (b.parent == a.link)
    return masks & ~related & ((a.static & b.static) == 0)


@formula
def pair_key(low: Any, high: Any) -> Any:
    """One number for two numbers of shapes or of bodies, the lower first."""
    return low * 2**31 + high


@dataclass(frozen=True, eq=False)
class Geometry:
    """What can collide with what."""

    shapes: np.ndarray  # of Shape, in the order of the geoms
    pairs: np.ndarray  # of ShapePair, by ascending key
    sweep: bool  # the pairs are too many to list: `pairs` holds only those declared by name
    excluded: np.ndarray  # ascending keys of pairs of bodies
    apart: np.ndarray  # keys of pairs of shapes that their joints never let meet
    pairings: tuple[tuple[int, int], ...]  # the kinds that can meet, the lower first
    max_contacts: int
    materials: np.ndarray  # of Material, for each shape
    pair_materials: np.ndarray  # for each of `pairs`, and then for any other

    vertices: np.ndarray  # of Vertex, for all hulls
    edges: np.ndarray  # of Edge
    faces: np.ndarray  # of Face
    corners: np.ndarray  # indices of vertices
    seeds: np.ndarray  # indices of vertices

    grids: np.ndarray  # of Grid
    heights: np.ndarray  # of all their nodes
