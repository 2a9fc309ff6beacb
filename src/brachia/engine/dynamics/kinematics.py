"""Poses, velocities and bias accelerations of links and frames (Featherstone 2008, chapter 5)."""

from __future__ import annotations

from brachia.engine.world import Link, World, frame_pose, origin, quaternion_at, vector_at
from brachia.kernel import Array, Real, formula, kernel, stage
from brachia.kernel.functions import sincos
from brachia.kernel.rotations import ORIGIN, Pose, matrix, turned_about_z
from brachia.kernel.spatial import (
    REST,
    Spatial,
    acceleration_at,
    cross_motion,
    through,
    velocity_at,
)
from brachia.kernel.tiles import gathered, shares, spare_lanes
from brachia.kernel.vectors import EYE, ZERO, Mat3, Vec3, cross
from brachia.model.tables import BALL, FREE, HINGE, SLIDE, Frame


@stage
def kinematics(w: World) -> None:
    """X_WL, V and A of every link, and S of every dof, from q and dq.

    Gravity enters as an upward acceleration of the ground.
    """
    ground = w.links[0]
    ground.X_WL, ground.A = ORIGIN, Spatial(ZERO, -w.gravity)
    _set_sines(w)
    for i in range(1, len(w.links)):
        _follow_parent(w, w.links[i], True)


@kernel
def place(w: World, links: Array[int]) -> None:
    """X_WL alone, of some links. The world's `hinges` must include theirs."""
    _set_sines(w)
    for i in links:
        _follow_parent(w, w.links[i], False)


@kernel
def _set_sines(w: World) -> None:
    """Apart, since these overlap in the processor and the poses cannot."""
    for n in range(0, len(w.hinges), spare_lanes(w)):
        _set_some_sines(w, n)


@formula
def _set_some_sines(w: World, first: int) -> None:
    links = [w.links[w.hinges[first + k]] for k in range(spare_lanes(w))]
    angles = gathered([w.q[link.q] for link in links])
    sines, cosines = (shares(each, len(links)) for each in sincos(angles))
    for link, sin, cos in zip(links, sines, cosines, strict=True):
        link.sin, link.cos = sin, cos


@kernel
def _follow_parent(w: World, link: Link, moving: bool) -> None:
    parent = w.links[link.parent]
    if link.kind == HINGE:
        X = parent.X_WL @ link.X_PL
        link.X_WL = Pose(turned_about_z(X.R, link.sin, link.cos), X.p)
        if moving:
            S = through(X.p - origin(w, link), X.R.z)
            _move(link, parent, parent.V, _freedom(w, link.dof, S))
    elif link.kind == SLIDE:
        X = parent.X_WL @ link.X_PL
        link.X_WL = Pose(X.R, X.p + X.R.z * w.q[link.q])
        if moving:
            _move(link, parent, parent.V, _freedom(w, link.dof, Spatial(ZERO, X.R.z)))
    elif link.kind == BALL:
        X = parent.X_WL @ link.X_PL
        link.X_WL = Pose(X.R @ matrix(quaternion_at(w.q, link.q)), X.p)
        if moving:
            _move(link, parent, parent.V, _turns(w, link.dof, X.p - origin(w, link), link.X_WL.R))
    elif link.kind == FREE:
        link.X_WL = Pose(matrix(quaternion_at(w.q, link.q + 3)), vector_at(w.q, link.q))
        if moving:
            _move(link, parent, _shifts(w, link.dof), _turns(w, link.dof + 3, ZERO, link.X_WL.R))
    else:
        link.X_WL = Pose(matrix(w.mocap_quat[link.q]), w.mocap_pos[link.q])
        link.V, link.A = REST, parent.A


@formula
def _move(link: Link, parent: Link, V: Spatial, V_joint: Spatial) -> None:
    """A joint's twist adds to the velocity V that carries it along."""
    link.V = V + V_joint
    link.A = parent.A + cross_motion(V, V_joint)


@formula
def _freedom(w: World, dof: int, S: Spatial) -> Spatial:
    """Note the twist of a dof, and return what it adds to the velocity."""
    w.dofs[dof].S = S
    return S * w.dq[dof]


@formula
def _turns(w: World, dof: int, centre: Vec3, R: Mat3) -> Spatial:
    x, y, z = (_freedom(w, dof + k, through(centre, a)) for k, a in enumerate((R.x, R.y, R.z)))
    return x + y + z


@formula
def _shifts(w: World, dof: int) -> Spatial:
    for k, axis in enumerate((EYE.x, EYE.y, EYE.z)):
        w.dofs[dof + k].S = Spatial(ZERO, axis)
    return Spatial(ZERO, vector_at(w.dq, dof))


@kernel
def accelerate(w: World, ddq: Array[Real]) -> None:
    """Set A of every dof to the acceleration that ddq adds to the bias."""
    A = REST
    for i in range(len(w.dofs)):
        dof = w.dofs[i]
        if dof.parent != i - 1:  # along a chain it stays in registers
            A = inherited(w, dof.parent)
        A = dof.A = A + dof.S * ddq[i]


@kernel
def inherited(w: World, dof: int) -> Spatial:
    """A of a dof; zero for the ground, which is -1."""
    return w.dofs[dof].A if dof >= 0 else REST


@formula
def arm(w: World, frame: Frame) -> Vec3:
    """From the origin of a frame's tree to the frame."""
    return frame_pose(w, frame).p - origin(w, w.links[frame.link])


@formula
def moved_to(V: Spatial, point: Vec3) -> Spatial:
    """A twist with its linear part taken at another point."""
    return Spatial(V.angular, velocity_at(V, point))


@formula
def moment_about(F: Spatial, point: Vec3) -> Vec3:
    """The torque of a wrench about another point."""
    return F.angular - cross(point, F.linear)


@formula
def frame_velocity(w: World, frame: Frame) -> Spatial:
    """The angular velocity of a frame and the velocity of its origin, in world axes."""
    return moved_to(w.links[frame.link].V, arm(w, frame))


@formula
def frame_bias(w: World, frame: Frame) -> Spatial:
    """The rate of `frame_velocity` when ddq is zero: J̇ dq."""
    link = w.links[frame.link]
    return Spatial(link.A.angular, acceleration_at(link.V, link.A, arm(w, frame)) + w.gravity)


@kernel
def frame_jacobian(w: World, frame: Frame, columns: Array[Spatial]) -> None:
    """The `frame_velocity` that each dof gives at unit rate."""
    for i in range(len(columns)):
        columns[i] = REST
    i, point = w.links[frame.link].last_dof, arm(w, frame)
    while i >= 0:
        columns[i] = moved_to(w.dofs[i].S, point)
        i = w.dofs[i].parent
