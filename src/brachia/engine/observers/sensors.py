"""Sensor readings: of the motion before the controller runs, of forces after the solve."""

from __future__ import annotations

from brachia.engine.arrays import copy
from brachia.engine.dynamics.kinematics import (
    accelerate,
    arm,
    frame_velocity,
    inherited,
    moment_about,
    moved_to,
)
from brachia.engine.dynamics.ldl import solve
from brachia.engine.dynamics.loads import Load, central_in_link, is_active
from brachia.engine.dynamics.rnea import centre_of
from brachia.engine.world import RUNNING, World, frame_pose, origin, put, quaternion_at, vector_at
from brachia.kernel import (
    Array,
    Real,
    Record,
    formula,
    kernel,
    select,
    span,
    stage,
    with_lane,
)
from brachia.kernel.functions import clip, copysign, maximum
from brachia.kernel.rotations import Pose, quaternion
from brachia.kernel.spatial import (
    REST,
    Spatial,
    acceleration_at,
    inertial_wrench,
    rotated,
)
from brachia.kernel.vectors import Sym3, Vec3, normalized
from brachia.model import sensors as kinds


class Sensors(Record):
    """Some of a model's sensors."""

    world: World
    sensors: Array[kinds.Sensor]
    values: Array[Real]  # scratch, laid out as the world's readings
    members: Array[int]  # the actuators on tendons
    loads: Array[Load]
    ddq: Array[Real]  # that the step's forces give, not its implicit average


@kernel
def report(values: Array[Real], k: int, at: int, wanted: int, number: float) -> int:
    """Write a number of world k's reading if it is wanted. Returns where the next one goes."""
    if not wanted:
        return at
    values[at] = with_lane(values[at], k, number)
    return at + 1


@kernel
def report_vector(values: Array[Real], k: int, at: int, wanted: int, vector: Vec3) -> int:
    """`report`, for three numbers."""
    if not wanted:
        return at
    put(values, at, with_lane(vector_at(values, at), k, vector))
    return at + 3


@stage
def publish(group: Sensors) -> None:
    """Saturate the new readings and put them into the state of the running worlds."""
    w = group.world
    for sensor in group.sensors:
        for i in range(sensor.at, sensor.at + sensor.size):
            reading = clip(group.values[i], -sensor.cutoff, sensor.cutoff)
            w.sensors[i] = select(w.fault == RUNNING, reading, w.sensors[i])


@stage
def sense_vectors(group: Sensors) -> None:
    """The readings that are copies of what the step has computed anyway."""
    w = group.world
    for sensor in group.sensors:
        kind, source = sensor.kind, w.q
        if kind == kinds.UNIT_QUATERNION:
            put(group.values, sensor.at, normalized(quaternion_at(w.q, sensor.target)))
            continue
        if kind == kinds.TENDON_FORCE:
            group.values[sensor.at] = 0.0
            for i in range(sensor.first1, sensor.end1):
                group.values[sensor.at] += w.force[group.members[i]]
            continue
        if kind == kinds.RATE:
            source = w.dq
        elif kind == kinds.JOINT_FORCE:
            source = w.drive
        elif kind == kinds.LENGTH:
            source = w.length
        elif kind == kinds.SPEED:
            source = w.velocity
        elif kind == kinds.FORCE:
            source = w.force
        elif kind == kinds.CLOCK:
            source = w.time
        copy(span(group.values, sensor.at, sensor.size), span(source, sensor.target, sensor.size))


@stage
def sense_frames(group: Sensors) -> None:
    """Poses and velocities of frames F, seen from their reference frames R or from the world."""
    w = group.world
    for sensor in group.sensors:
        frame = w.frames[sensor.target]
        if sensor.reference < 0:  # apart, so that each kind computes only what it reads
            report_motion(group, sensor, frame_pose(w, frame), frame_velocity(w, frame))
            continue
        other = w.frames[sensor.reference]
        X_WF, V_F = frame_pose(w, frame), frame_velocity(w, frame)
        X_RF, V = seen_from(frame_pose(w, other), frame_velocity(w, other), X_WF, V_F)
        report_motion(group, sensor, X_RF, V)


@formula
def seen_from(X_WR: Pose, V_R: Spatial, X_WF: Pose, V_F: Spatial) -> tuple[Pose, Spatial]:
    """The pose and the velocity of a frame F in a frame R, from those of both in the world."""
    V = V_F - moved_to(V_R, X_WF.p - X_WR.p)
    return X_WR.inverse @ X_WF, Spatial(X_WR.R.T @ V.angular, X_WR.R.T @ V.linear)


@kernel
def report_motion(group: Sensors, sensor: kinds.Sensor, X_RF: Pose, V: Spatial) -> None:
    """Write what a sensor reads of a pose and a velocity."""
    kind = sensor.kind
    if kind == kinds.FRAME_QUATERNION:
        put(group.values, sensor.at, quaternion(X_RF.R))
    elif kind in (kinds.FRAME_POSITION, kinds.FRAME_AXIS):
        put(
            group.values,
            sensor.at,
            X_RF.p if kind == kinds.FRAME_POSITION else X_RF.R @ sensor.axis,
        )
    elif kind == kinds.MAGNETOMETER:
        put(group.values, sensor.at, X_RF.R.T @ sensor.axis)
    elif kind == kinds.PROJECTION:  # a pinhole camera that looks along -z, with y up
        p, focal, centre = X_RF.p, sensor.axis, sensor.zone
        z = copysign(maximum(abs(p.z), 1e-15), p.z)
        group.values[sensor.at] = centre.x - focal.x * p.x / z
        group.values[sensor.at + 1] = centre.y + focal.y * p.y / z
    else:
        linear = kind in (kinds.FRAME_VELOCITY, kinds.VELOCIMETER)
        reading = V.linear if linear else V.angular
        if kind in (kinds.VELOCIMETER, kinds.GYRO):
            reading = X_RF.R.T @ reading
        put(group.values, sensor.at, reading)


@stage
def solve_explicitly(group: Sensors) -> None:
    """Set the group's ddq, from a factor with nothing implicit and a complete tau."""
    w = group.world
    for i in range(len(w.dofs)):
        group.ddq[i] = w.tau[i] + w.constraint_force[i]
    solve(w, w.dofs_reversed, group.ddq)


@stage
def sense_accelerations(group: Sensors) -> None:
    """Accelerations less gravity, and the wrench that a site's body gets from its parent."""
    w = group.world
    accelerate(w, group.ddq)
    for sensor in group.sensors:
        frame = w.frames[sensor.target]
        link, X_WF = w.links[frame.link], frame_pose(w, frame)
        A = link.A + inherited(w, link.last_dof)
        if sensor.kind == kinds.FRAME_SPIN_RATE:
            reading = A.angular
        elif sensor.kind in (kinds.ACCELEROMETER, kinds.FRAME_ACCELERATION):
            reading = acceleration_at(link.V, A, arm(w, frame))
        else:
            wrench = _wrench_from_parent(group, frame.body, X_WF.p)
            reading = wrench.linear if sensor.kind == kinds.WRENCH_FORCE else wrench.angular
        if sensor.kind not in (kinds.FRAME_ACCELERATION, kinds.FRAME_SPIN_RATE):
            reading = X_WF.R.T @ reading
        put(group.values, sensor.at, reading)


@kernel
def _wrench_from_parent(group: Sensors, first: int, point: Vec3) -> Spatial:
    """What the bodies from `first` down need to move as they do, less what else they get."""
    w, end = group.world, group.world.bodies[first].subtree_end
    total = REST
    for b in range(first, end):
        body, external = w.bodies[b], w.external[b]
        total += _inertial_wrench(w, body.link, body.mass, body.com, body.central, point)
        total -= Spatial(moment_about(external, point), external.linear)
    for load in group.loads:
        frame = w.frames[load.frame]
        if first <= frame.body < end:
            mass, centre = load.mass * is_active(w, load), frame.X_LF @ load.point
            central = central_in_link(w, load, frame)
            total += _inertial_wrench(w, frame.link, mass, centre, central, point)
    return total


@kernel
def _inertial_wrench(
    w: World, on: int, mass: Real, com: Vec3, central: Sym3, point: Vec3
) -> Spatial:
    link = w.links[on]
    A, turned = link.A + inherited(w, link.last_dof), rotated(link.X_WL.R, central)
    F = inertial_wrench(mass, centre_of(w, on, com), turned, link.V, A)
    return Spatial(moment_about(F, point - origin(w, link)), F.linear)
