"""The collision phase: the contacts of each world of a block, from the motion of its links.

Each link has an odometer, a bound on how far any point of its shapes has moved. A pair of shapes
that was found apart is not looked at again, nor are its shapes placed, until the two odometers
have used up that gap; and the broad phase runs only when a link has used up its allowance. Only
pairs that are certain to have no contact are skipped, so none of this changes a result.
"""

from __future__ import annotations

from brachia.engine.collision.pairs import SKIN
from brachia.engine.collision.records import CLEAR, Collider
from brachia.engine.dynamics.kinematics import accelerate, inherited
from brachia.engine.world import RUNNING, TOO_MANY_CONTACTS, Link, World, origin, stop
from brachia.kernel import (
    Array,
    Calls,
    Fixed,
    Real,
    Record,
    Solo,
    any_lane,
    formula,
    in_lane,
    kernel,
    lane,
    lane_count,
    run_all,
    select,
    span,
    stage,
    with_lane,
)
from brachia.kernel.functions import maximum, sqrt
from brachia.kernel.rotations import Pose
from brachia.kernel.spatial import Spatial, velocity_at
from brachia.kernel.vectors import ZERO, Vec3, dot
from brachia.model.geometry import Shape

_JOLT = 10.0  # the acceleration by impulses that the search allows for [m/s²]
_SHORTEST = 0.002  # over no less than this, so that a patch has the same points at any step [s]
_ALLOWED_SHARE, _ALLOWED_STEPS = 0.15, 6.0  # an allowance, in a link's radii and in its travels
_EXCESS = 100.0  # one that is this many times too large dates from a world that diverged


class Outcome(Record):
    """What became of one of a collider's contacts. Before the solve, it holds the guess."""

    row: int
    sign: float  # -1 if shape 2 is on the row's link 1
    rebound_energy: Real
    linear: Vec3  # the impulse on shape 2
    angular: Vec3
    shift: Vec3  # from the point to where its friction acts; see `patches`


class Search(Record):
    """The contacts of one world."""

    collider: Collider
    broad_phase: Calls
    narrow_phase: Calls
    outcomes: Array[Outcome]
    placed: Array[int]  # the search in which each shape last got its pose
    count: int  # of searches
    listed: bool  # the last broad phase ran to its end; Ctrl-C can stop one that asks for memory


class Surface(Record):
    """The contact parameters of a shape that a batch varies."""

    shape: int
    friction: Real
    restitution: Real


class Envelope(Record):
    """A sphere round the shapes of a link, and its motion."""

    centre: Fixed[Vec3]  # in the link's frame
    core: float  # its radius, without those of spheres and capsules, whose spin moves no surface
    lever: float  # the same, but infinite for a plane
    X_WE: Pose  # the link's axes at the centre, in the last step
    odometer: Real  # since the last broad phase
    allowance: Real  # that the odometer and the travel may reach before the next
    travel: Real  # a bound on how far its shapes' surfaces move in the coming step


class Detection(Record):
    """A search for each world of a block."""

    world: World
    searches: Solo[Array[Search]]
    envelopes: Array[Envelope]  # of every link
    moving: Array[int]  # the links that have shapes, but for the ground
    surfaces: Array[Surface]
    at_present: bool  # it finds only the contacts at q, not those that the step may close
    reach: float  # those at q are then found up to this distance from each moving link
    found: Real  # how many contacts
    forces: Array[Vec3]  # the net contact force on each body


@formula
def travel(w: World, link: Link, envelope: Envelope, V: Spatial) -> Real:
    """How far the surfaces of a link's shapes can move in a step at some twist."""
    speed, spin = map(sqrt, _squared_speeds(w, link, envelope, V))
    return w.h * (speed + spin * envelope.core)


def _squared_speeds(w: World, link: Link, envelope: Envelope, V: Spatial) -> tuple[Real, Real]:
    v = velocity_at(V, envelope.X_WE.p - origin(w, link))
    return dot(v, v), dot(V.angular, V.angular)


@formula
def _advance(w: World, link: Link, envelope: Envelope, V: Spatial) -> Real:
    """Move an envelope to its link. Returns a bound on its travel at the link's twist and at V."""
    X_WE = Pose(link.X_WL.R, link.X_WL @ envelope.centre)
    moved, envelope.X_WE = X_WE - envelope.X_WE, X_WE
    fastest = map(maximum, *(_squared_speeds(w, link, envelope, each) for each in (link.V, V)))
    squares = dot(moved.p, moved.p), 0.5 * dot(moved.R, moved.R), *fastest
    shift, turn, speed, spin = map(sqrt, squares)
    envelope.odometer += shift + envelope.lever * turn
    return w.h * (speed + spin * envelope.core)


@formula
def resurface(shape: Shape, surface: Surface, k: int) -> None:
    """Give a shape world k's contact parameters."""
    varied = in_lane(surface, k)
    shape.friction = Vec3(varied.friction, shape.friction.y, shape.friction.z)
    shape.restitution = varied.restitution


@stage
def detect(d: Detection) -> None:
    """Find every contact that could close within the step, at dq or at the free velocity."""
    w = d.world
    accelerate(w, w.dq_next)
    for i in d.moving:
        link, envelope = w.links[i], d.envelopes[i]
        ahead = _advance(w, link, envelope, inherited(w, link.last_dof))
        envelope.travel = d.reach
        if link.last_dof >= 0 and not d.at_present:
            envelope.travel = 1.1 * ahead + _JOLT * maximum(w.h, _SHORTEST) ** 2
    for k in range(lane_count(w)):
        d.searches[k].collider.count = 0
        for surface in d.surfaces:
            resurface(d.searches[k].collider.shapes[surface.shape], surface, k)
    for b in range(len(d.forces)):
        d.forces[b] = ZERO
    d.found = 0.0
    search(d, w.fault == RUNNING)


@kernel
def search(d: Detection, chosen: bool) -> None:
    """Run the colliders of some worlds, with the present `travel` of their links."""
    within, overflow = True, 0.0 * d.found
    for i in d.moving:
        envelope = d.envelopes[i]
        within &= envelope.odometer + envelope.travel < envelope.allowance
        within &= envelope.allowance < _EXCESS * _new_allowance(envelope)
    for k in range(lane_count(d)):
        if lane(select(chosen, 1.0, 0.0), k) == 0.0:
            continue
        world = d.searches[k]
        world.count += 1
        if lane(select(within, 1.0, 0.0), k) == 0.0 or not world.listed:
            _renew_candidates(d, world, k)
        _list_due(d, world, k)
        run_all(world.narrow_phase)
        d.found = with_lane(d.found, k, float(world.collider.count))
        overflow = with_lane(overflow, k, float(world.collider.overflow))
    if any_lane(overflow != 0.0):
        stop(d.world, overflow != 0.0, TOO_MANY_CONTACTS, 0.0)


@kernel
def _renew_candidates(d: Detection, world: Search, k: int) -> None:
    """Set the odometers back to zero, and list the pairs that can meet within new allowances."""
    collider, world.listed = world.collider, False
    for candidate in span(collider.candidates, 0, collider.candidate_count):
        candidate.clearance -= _odometers(d, candidate.link1, candidate.link2, k)
    for i in d.moving:
        _reset(d.envelopes[i], k)
    for i in range(len(collider.shapes)):
        shape = collider.shapes[i]
        _place(d, world, i, k)
        shape.travel = _allowance(d.envelopes[shape.link], k)
    run_all(world.broad_phase)
    world.listed = True


@formula
def _reset(block_envelope: Envelope, k: int) -> None:
    envelope = in_lane(block_envelope, k)
    envelope.odometer, envelope.allowance = 0.0, _new_allowance(envelope)


@formula
def _new_allowance(envelope: Envelope) -> Real:
    return _ALLOWED_SHARE * envelope.core + _ALLOWED_STEPS * envelope.travel + 0.005


@formula
def _allowance(envelope: Envelope, k: int) -> float:
    return in_lane(envelope, k).allowance


@formula
def _odometers(d: Detection, link1: int, link2: int, k: int) -> float:
    return in_lane(d.envelopes[link1], k).odometer + in_lane(d.envelopes[link2], k).odometer


@formula
def _travel(d: Detection, link: int, k: int) -> float:
    return in_lane(d.envelopes[link], k).travel


@kernel
def _list_due(d: Detection, world: Search, k: int) -> None:
    collider, count = world.collider, 0
    for index in range(collider.candidate_count):
        candidate = collider.candidates[index]
        moved = _odometers(d, candidate.link1, candidate.link2, k)
        one, two = _travel(d, candidate.link1, k), _travel(d, candidate.link2, k)
        if not moved + one + two + (SKIN + CLEAR) < candidate.clearance:
            collider.due[count], count, candidate.clearance = index, count + 1, moved
            _place(d, world, candidate.shape1, k)
            _place(d, world, candidate.shape2, k)
            collider.shapes[candidate.shape1].travel = one
            collider.shapes[candidate.shape2].travel = two
    collider.due_count = count


@kernel(inline=False)
def _place(d: Detection, world: Search, index: int, k: int) -> None:
    shape = world.collider.shapes[index]
    if world.placed[index] != world.count and shape.link:
        world.placed[index], shape.X_WG = world.count, _pose(d.world.links[shape.link], shape, k)


@formula
def _pose(link: Link, shape: Shape, k: int) -> Pose:
    return in_lane(link, k).X_WL @ shape.X_LG
