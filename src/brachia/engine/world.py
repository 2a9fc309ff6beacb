"""All that a step reads and writes: the model's rows, the state, and scratch space.

Spatial quantities are in world axes about the origin of their tree (see `origin`), so no stage
needs a 6 × 6 transform, and none loses precision far from the world's origin.
"""

from __future__ import annotations

from brachia.kernel import Array, Fixed, Real, Record, Value, formula, select
from brachia.kernel.rotations import Pose, Quat
from brachia.kernel.spatial import Articulated, Inertia, Spatial
from brachia.kernel.vectors import Sym3, Vec3
from brachia.model import tables

# Why a world has stopped. A lane that only pads a block is IDLE.
RUNNING, IDLE, BAD_CONTROL, BAD_CONTROLLER_STATE, DIVERGED, TOO_MANY_CONTACTS = range(6)
ROD_FAULTS = ROD_DIVERGED, ROD_SUBSTEP, ROD_CONTACTS, ROD_UNCONVERGED = range(16, 20)


class Link(tables.Link):
    """A link with its motion."""

    mass: Real  # these three sum its bodies, in its own frame
    com: Vec3
    central: Sym3
    sin: Real  # of a hinge's angle
    cos: Real
    X_WL: Pose
    V: Spatial
    A: Spatial  # its acceleration if ddq were zero, less gravity
    inertia: Inertia
    composite: Inertia  # of its subtree; only `crba` finds it, and each dof's momentum
    F: Spatial  # the wrench that this acceleration takes, less the loads on the link
    articulated: Articulated  # these two are the sums over its children but the first
    branch_wrench: Spatial


class Dof(tables.Dof):
    """A degree of freedom with its share of the factored mass matrix, M = Lᵀ D L."""

    armature: Real  # these two include the rotors of its actuators
    damping: Real
    S: Spatial  # its twist at unit rate
    momentum: Spatial  # of its subtree at unit rate
    diagonal: Real  # added to M: armature, and what the integrator takes implicitly
    inverse_pivot: Real  # 1 / D
    K: Spatial  # its row of L is K · S of each ancestor
    A: Spatial  # the acceleration passed outwards during a solve


class Transmission(tables.Transmission):
    """A transmission with the part of its length that is not linear in q."""

    angle: Real
    rest: float  # `angle` of a spatial tendon at q0
    bias: Real  # J̇ dq, where an inertia needs it
    elastic: bool  # its force and its rotor act through its gearbox's row, not on the joints


class World(Record):
    """One world, or a block of them."""

    h: float
    gravity: Fixed[Vec3]
    damping_step: float  # h if joint damping is taken implicitly, else 0
    continuous: bool  # actuator forces must not look ahead to the end of the step
    coupled: bool  # the factor is the sparse one, not the articulated-body one
    has_wrenches: bool  # some body may have an applied wrench
    outputs: int  # the transmissions that belong to actuators

    links: Array[Link]
    dofs: Array[Dof]
    hinges: Array[int]  # their links, with the last repeated to fill a tile
    dofs_reversed: Array[int]  # the dofs, last first
    sphericals: Array[tables.Spherical]
    bodies: Array[tables.Body]
    frames: Array[tables.Frame]
    terms: Array[tables.Term]
    transmissions: Array[Transmission]
    angles: Array[tables.Angle]
    site_lines: Array[tables.SiteLine]
    tendon_springs: Array[tables.TendonSpring]

    # the state, as runs of one vector
    time: Array[Real]
    q: Array[Real]
    dq: Array[Real]
    act: Array[Real]
    history: Array[Real]
    ctrl: Array[Real]
    applied_forces: Array[Real]
    applied_wrenches: Array[Vec3]  # force, then torque, at each body's centre of mass
    eq_active: Array[Real]
    mocap_pos: Array[Vec3]
    mocap_quat: Array[Quat]
    sensors: Array[Real]

    # actuation
    u: Array[Real]  # the delayed and clipped controls, then a zero for absent inputs
    length: Array[Real]  # of each transmission
    velocity: Array[Real]
    force: Array[Real]
    slope: Array[Real]  # d force / d velocity
    act_rate: Array[Real]
    bus_voltage: Real  # of the shared supply; infinite if there is none
    drive: Array[Real]  # the generalised force of all actuators

    # dynamics
    tau: Array[Real]  # the generalised force that does not come through the links' F
    constraint_force: Array[Real]
    ddq: Array[Real]
    passed: Array[Spatial]  # inwards to each dof during a solve; zero between solves
    sparse: Array[Real]  # a mass matrix or its factor, row by row along the ancestors
    external: Array[Spatial]  # on each body, about the world's origin; for sensors

    # the state after the step, kept apart until it is known to be finite
    q_next: Array[Real]
    dq_next: Array[Real]
    dq_move: Array[Real]  # what q moves by: dq_next, plus the position correction
    act_next: Array[Real]

    step: int  # within the current run
    first_world: int  # of the batch, in lane 0
    constrained: Real  # 1 if this step has an impulse
    unconverged: Real  # steps in which the solver missed its tolerance
    fault: Real
    fault_index: Real  # the index of the number at fault


@formula
def origin(w: World, link: Link) -> Vec3:
    """The point about which a link's spatial quantities are taken."""
    return w.links[link.root].X_WL.p


@formula
def frame_pose(w: World, frame: tables.Frame) -> Pose:
    """X_WF."""
    return w.links[frame.link].X_WL @ frame.X_LF


@formula
def vector_at(x: Array[Real], i: int) -> Vec3:
    """Three consecutive numbers."""
    return Vec3(x[i], x[i + 1], x[i + 2])


@formula
def quaternion_at(x: Array[Real], i: int) -> Quat:
    """Four consecutive numbers."""
    return Quat(x[i], vector_at(x, i + 1))


@formula
def put(x: Array[Real], i: int, value: Value) -> None:
    """Write the numbers of a value from index i on."""
    for k, number in enumerate(value.numbers()):
        x[i + k] = number


@formula
def stop(w: World, condition: bool, fault: int, fault_index: Real) -> None:
    """Stop the running worlds in which a condition holds. Their state no longer changes."""
    newly = condition & (w.fault == RUNNING)
    w.fault_index = select(newly, fault_index, w.fault_index)
    w.fault = select(newly, fault, w.fault)
