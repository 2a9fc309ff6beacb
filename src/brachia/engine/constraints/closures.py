"""Connect and weld equalities: two frames whose origins, or whole poses, coincide."""

from __future__ import annotations

from brachia.engine.constraints.pairs import IMMOVABLE, add_pair, gram, ordered, within_loop
from brachia.engine.constraints.problem import EQUALITY, Pair, begin_row, unbounded
from brachia.engine.constraints.records import JUMP, Constraints
from brachia.engine.constraints.targets import aim_at_zero, begin_prediction, correct_curvature
from brachia.engine.constraints.warm_start import ROWS_PER_CLOSURE
from brachia.engine.dynamics.kinematics import place
from brachia.engine.integrators.euler import displace
from brachia.engine.world import World, frame_pose, origin
from brachia.kernel import Array, Real, Record, formula, kernel, select, stage
from brachia.kernel.functions import maximum
from brachia.kernel.rotations import Pose, log_rotation
from brachia.kernel.spatial import REST, Spatial, wrench_at
from brachia.kernel.vectors import EYE, ZERO, Mat3, Vec3, dot, largest_axis, norm, outer
from brachia.model.tables import Closure

DEPENDENT = 1e-4  # a row that the joints move less than this share of the others is left out


class Closures(Record):
    """A model's closures."""

    constraints: Constraints
    closures: Array[Closure]
    first_rows: Array[int]  # of each in the problem; -1 if no joint moves its frames
    end: World  # at the end of the step
    loops: Array[int]  # the links between the two frames of some closure
    bases: Array[int]  # that those hang from, which are held where they are


@kernel(inline=False)
def _turn(one: Pose, two: Pose) -> Vec3:
    return log_rotation(two.R @ one.R.T)


@kernel
def _between(one: Pose, two: Pose, rows: int) -> Spatial:
    """The turn, if it counts, and the shift from one pose to another, in world axes."""
    return Spatial(_turn(one, two) if rows > 3 else ZERO, two.p - one.p)


@kernel
def violation(w: World, closure: Closure) -> Spatial:
    one, two = w.frames[closure.frame1], w.frames[closure.frame2]
    return _between(frame_pose(w, one), frame_pose(w, two), closure.rows)


@kernel
def _mocap_motion(w: World, closure: Closure, before: Pose) -> Spatial:
    """What a mocap body has added to the violation since the last step; nothing if it jumped."""
    if closure.mocap_frame < 0:
        return REST
    moved = _between(before, frame_pose(w, w.frames[closure.mocap_frame]), 6)
    smooth = maximum(norm(moved.linear), 0.1 * norm(moved.angular)) <= JUMP * w.h
    moved = select(smooth & (dot(before.R.x, before.R.x) != 0.0), moved, REST)
    return moved if closure.mocap_frame == closure.frame2 else -moved


@kernel
def direction_of(row: int) -> Spatial:
    axis = (EYE.x, EYE.y, EYE.z)[row % 3]
    return Spatial(ZERO, axis) if row < 3 else Spatial(axis, ZERO)


@formula
def unit_wrench(lever: Vec3, direction: Spatial) -> Spatial:
    return wrench_at(lever, direction.linear, direction.angular)


@kernel
def _three_rows(w: World, pair: Pair, lever: Vec3, first: int) -> tuple[Real, Vec3]:
    """An estimate of their inverse mass, and 1 for each that is independent of the others."""
    a = unit_wrench(lever, direction_of(first))
    b, c = unit_wrench(lever, direction_of(first + 1)), unit_wrench(lever, direction_of(first + 2))
    each = within_loop(w, pair, (a, b, c))[0]
    return (each.x + each.y + each.z) / 3.0, independent_rows(gram(w, pair, a, b, c).full)


@formula
def independent_rows(G: Mat3) -> Vec3:
    """1 for the rows that a Cholesky factorisation of J Jᵀ takes as pivots, largest first.

    A planar loop cannot move out of its plane, so one of its rows follows from the others. If its
    axes are not quite parallel, that row asks for what cannot be had, or would lock the loop.
    """
    kept, least = ZERO, DEPENDENT**2 * maximum(maximum(G.x.x, G.y.y), G.z.z)
    for _ in range(3):
        axis = largest_axis(Vec3(G.x.x, G.y.y, G.z.z))
        column = G @ axis
        pivot = dot(column, axis)
        kept += select(pivot > least, axis, ZERO)
        G -= outer(column, column) * select(pivot > least, 1.0 / pivot, 0.0)
    return kept


@stage
def add_closures(group: Closures) -> None:
    """A row for each axis."""
    c, w, p = group.constraints, group.constraints.world, group.constraints.problem
    for i in range(len(group.closures)):
        closure, group.first_rows[i] = group.closures[i], -1
        one, two = w.frames[closure.frame1], w.frames[closure.frame2]
        link1, link2, sign = ordered(w, one.link, two.link)
        if link1 == link2:
            continue
        pair = add_pair(w, p, link1, link2, closure.rows)
        pair.frictional, group.first_rows[i] = False, pair.first
        lever = (frame_pose(w, one).p + frame_pose(w, two).p) * 0.5 - origin(w, w.links[link2])
        error, moved = violation(w, closure), _mocap_motion(w, closure, c.warm.mocaps[i])
        holds = (w.eq_active[closure.equality] != 0.0) & (c.attempt.needed != 0.0)
        inverse_mass, independent = 0.0, ZERO
        for k in range(closure.rows):
            if k % 3 == 0:
                inverse_mass, independent = _three_rows(w, pair, lever, k)
            row, direction = p.body_rows[pair.first + k], direction_of(k)
            slot = c.warm.first_closure + ROWS_PER_CLOSURE * i + k
            present = holds & (dot(independent, direction_of(k % 3).linear) > 0.0)
            present &= inverse_mass > IMMOVABLE
            begin_row(row, EQUALITY, slot, unbounded(present), inverse_mass)
            row.wrench, row.friction = unit_wrench(lever, direction) * sign, REST
            row.free, row.velocity = dot(row.wrench, pair.free), dot(row.wrench, pair.twist)
            stored = c.warm.impulses[slot].impulse
            row.impulse = select(present & (c.attempt.cautious == 0.0), stored, 0.0)
            aim_at_zero(c, row, dot(error, direction), dot(moved, direction))


@stage
def predict_closures(group: Closures) -> None:
    """New rows aim along the curve that the present velocity follows, which saves a solve."""
    begin_prediction(group.constraints)
    _follow_curves(group, group.constraints.world.dq, group.constraints.world.h)


@stage
def curve_closures(group: Closures) -> None:
    """Correct for the curvature of the closures' paths."""
    _follow_curves(group, group.constraints.world.dq_next, 0.0)


@kernel(inline=False)
def _follow_curves(group: Closures, dq: Array[Real], unsolved: float) -> None:
    """The rows' u, which the solve will remove, counts over the time `unsolved`."""
    c, w = group.constraints, group.constraints.world
    displace(w, w.q, dq, w.h, group.end.q)
    for i in group.bases:
        group.end.links[i].X_WL = w.links[i].X_WL
    place(group.end, group.loops)
    for i in range(len(group.closures)):
        closure, first = group.closures[i], group.first_rows[i]
        error = violation(group.end, closure)
        for k in range(closure.rows if first >= 0 else 0):
            row = c.problem.body_rows[first + k]
            expected = row.error + unsolved * row.velocity
            correct_curvature(c, row, dot(error, direction_of(k)) - expected)


@stage
def finish_closures(group: Closures) -> None:
    """Note where the mocap frames are. To a force sensor, a closure's force is external."""
    c, w = group.constraints, group.constraints.world
    for i in range(len(group.closures)):
        closure, first = group.closures[i], group.first_rows[i]
        if closure.mocap_frame >= 0:
            pose = frame_pose(w, w.frames[closure.mocap_frame])
            c.warm.mocaps[i] = select(c.attempt.needed != 0.0, pose, c.warm.mocaps[i])
        if len(w.external) and first >= 0:
            one, two, impulse = w.frames[closure.frame1], w.frames[closure.frame2], REST
            for k in range(closure.rows):
                impulse += direction_of(k) * c.problem.body_rows[first + k].impulse
            wrench = unit_wrench(frame_pose(w, two).p, impulse) / w.h
            w.external[two.body] += wrench
            w.external[one.body] -= wrench
