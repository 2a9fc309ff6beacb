"""The complementarity problem of one step, and the iterate of Newton's method on it.

A row has an impulse λ between two bounds, and a velocity u = J dq + offset + compliance λ. Within
the bounds u = 0, and at a bound u opposes λ. A contact's row also has friction.
"""

from __future__ import annotations

import math

from brachia.kernel import Array, Calls, Real, Record, formula, kernel, select
from brachia.kernel.deferred import Growth
from brachia.kernel.spatial import Mat6, Spatial, wrench_at
from brachia.kernel.vectors import Vec3, dot

# The bounds are ±∞; 0 and ∞; ±`high`; and those of a gearbox, which move with its load.
KINDS = 4
EQUALITY, UNILATERAL, BOUNDED, GEARED = range(KINDS)


class Row(Record):
    """What all rows have. In a world that lacks the row, both bounds are 0."""

    kind: int
    slot: int  # in the warm start; -1 for a contact
    low: Real
    high: Real
    mass: Real  # effective: exact for a contact, and else an estimate
    inverse_mass: Real
    compliance: Real
    free: Real  # u without impulses

    impulse: Real
    velocity: Real
    defect: Real  # linearised, the row gives d_impulse = defect - stiffness J d_dq
    stiffness: Real
    last_stiffness: Real  # in the last linear solve of its island; NaN if it slid
    d_impulse: Real  # the last Newton step
    d_velocity: Real
    residual: Real  # these four are for `smoothing`
    recent_residual: Real
    best_impulse: Real
    best_velocity: Real

    error: Real  # in position: a gap, or an equality's violation
    by_mocap: Real  # 1 if a mocap body has just made that error
    approach: Real  # the speed at which it was closing at the start of the step
    restitution: Real  # 0 unless it rebounds in this step, or may in the next
    moved: Real  # 1 if its target has moved since its island was solved
    rebound_energy: Real  # see `restitution`; `soft` keeps minus its share of a stiffness here


class Entry(Record):
    """One number of a row of J."""

    dof: int
    coefficient: Real


class JointRow(Row):
    """A row on the joints' coordinates. Most have one entry."""

    dof: int
    coefficient: Real
    first_other: int  # of its further entries
    others: int
    next: int  # for lists of rows
    gear: int  # of a gearbox's row
    load: Real  # linearised, its impulse is load - stiffness J step


class Gear(Record):
    """A gearbox in one step, at its output. With u the row's velocity and ω the rotor's:

    the output passes on   T = passed - carried u + λ,
    the motor provides     S = provided - rotor ω,
    and T - S is friction. Between `behind` and `ahead`, ω - u is free and T is 0; beyond them,
    T grows by 1 / compliance.
    """

    passed: Real
    carried: Real  # the share of the rotor's inertia that the mass matrix has
    provided: Real
    rotor: Real
    no_load: Real
    forward: Real  # S / T while the motor drives
    backward: Real  # and while the load does
    behind: Real
    ahead: Real
    compliance: Real
    load: Real  # for these four, see `gear_friction`
    link_mass: Real
    inverse_link_mass: Real
    series: Real


class BodyRow(Row):
    """A row on the motion of one link relative to another.

    Friction is a spatial vector at the point of contact, without the normal's part. Each component
    is divided by its coefficient, so that it lies in the ball whose radius is the normal impulse.
    """

    wrench: Spatial  # of a unit impulse on link 2; for a contact, its force is the normal
    lever: Vec3  # to the point of contact
    mu: Vec3  # sliding, torsional and rolling
    friction_mass: Real
    inverse_friction_mass: Real
    friction: Spatial
    acts: bool  # in some world it has an impulse, or is getting one

    # linearised, with s the slip and e the direction:
    # d_friction = friction_defect + e (coupling d_impulse - radial e · d_s) - tangential d_s
    friction_defect: Spatial
    direction: Spatial
    coupling: Real
    radial: Real
    tangential: Real
    d_friction: Spatial
    best_friction: Spatial


class Pair(Record):
    """Two links and the rows between them. Twists are about the origin of link 2's tree."""

    link1: int  # 0 for whatever no joint moves
    link2: int
    dof1: int  # the last that moves each; -1 if none does
    dof2: int
    first: int
    count: int
    frictional: bool
    next: int  # for lists of pairs
    shift: Vec3  # from the origin of link 1's tree to that of link 2's
    free: Spatial  # the twist of link 2 relative to link 1, without impulses
    twist: Spatial

    acts: bool  # linearised, its rows put the wrench load - stiffness d_twist on link 2
    stiffness: Mat6  # `tiled_step` sums these two as one run of numbers
    load: Spatial
    d_twist: Spatial
    best_twist: Spatial


class LoopRow(Record):
    """A stiff row without friction between moving links, or on several dofs; see `low_rank`."""

    pair: int  # -1 for a row on the joints
    row: int  # of those
    wrench: Spatial
    stiffness: Real
    load: Real


class Problem(Record):
    """The rows of a block of worlds, or those of one island of one world; see `tiling`."""

    joint_rows: Array[JointRow]  # these three are the first items of the pools
    body_rows: Array[BodyRow]
    pairs: Array[Pair]
    entries: Array[Entry]
    entry_count: int
    gears: Array[Gear]
    dofs: Array[int]  # that the rows can move
    only_moved: Real  # 1 where the islands have been solved, but for the rows that have moved
    off_centre: bool  # some friction acts beside its normal; see `patches`
    frictional: bool  # False switches off the friction of every contact
    assembly: int  # counts up whenever the rows are new

    joint_pool: Array[JointRow]
    body_pool: Array[BodyRow]
    pair_pool: Array[Pair]
    body_growth: Growth
    pair_growth: Growth

    loop_rows: Array[LoopRow]  # the first items of a pool too
    loop_pool: Array[LoopRow]
    loop_growth: Growth

    solving: Real  # 1 in the worlds to solve
    tolerance: Real
    iterations: int
    iteration: int
    guessed: Real  # 1 while the impulses and velocities are guesses, which `change` does not give
    change: Array[Real]  # of dq, by the impulses
    residual: Real  # the largest error of a row, as a velocity
    by_islands: Real  # 1 in the worlds that are left to `islands`
    taken: Real  # the Newton steps that those have had

    linearise: Calls  # sets these two
    merit: Real  # the sum of the squares of the rows' errors, as an energy
    error: Real  # the largest of those squares, as a velocity's
    linearise_gears: Calls  # begins them, in a model with gearboxes
    smoothed: bool

    # A step solves (M + diagonal + Σ Jᵀ stiffness J) step = load + Σ Jᵀ load - M change.
    newton_step: Calls  # assembles that, solves it, and moves the `solving` worlds
    acts: bool  # the step is not zero
    factored: bool  # the last linear solve has left a factor
    keeps_factor: bool  # and only the right side has changed since
    balanced: bool  # the solve sets each joint row's `load` to its new impulse
    diagonal: Array[Real]
    load: Array[Real]
    step: Array[Real]

    # see `smoothing`
    smooth: Calls
    band: float  # of velocities over which the projections are smoothed; 0 before it starts
    rho: float  # in effective masses
    damping: float  # scales the proximal term
    speed: float  # the scale of the rows' velocities
    goal: float  # an error below this is progress
    idle_steps: float  # since the last
    patience: float  # for those
    restarts: int
    lost: bool  # the last full step raised the merit
    merit_bound: float
    smoothed_merit: float
    smoothed_residual: float
    best_residual: float
    best_change: Array[Real]


@formula
def begin_row(row: Row, kind: int, slot: int, high: Real, inverse_mass: Real) -> None:
    """Set all but its impulse and velocities. `high` is 0 in the worlds that lack it."""
    row.kind, row.slot, row.high = kind, slot, high
    row.low = select(kind == UNILATERAL, 0.0, -high)
    row.inverse_mass = select(high > 0.0, inverse_mass, 1.0)
    row.mass, row.compliance = 1.0 / row.inverse_mass, 0.0
    row.error = row.by_mocap = row.approach = row.restitution = row.rebound_energy = 0.0


@formula
def unbounded(present: bool) -> Real:
    """The `high` of a unilateral row or an equality."""
    return select(present, math.inf, 0.0)


@formula
def offset(row: Row, amount: Real) -> None:
    """Add to a row's u."""
    row.free += amount
    row.velocity += amount


@kernel
def along(p: Problem, row: JointRow, x: Array[Real]) -> Real:
    """J x."""
    total = row.coefficient * x[row.dof]
    for k in range(row.first_other, row.first_other + row.others):
        total += p.entries[k].coefficient * x[p.entries[k].dof]
    return total


@kernel
def push(p: Problem, row: JointRow, amount: Real, x: Array[Real]) -> None:
    """x += Jᵀ amount."""
    x[row.dof] += row.coefficient * amount
    for k in range(row.first_other, row.first_other + row.others):
        x[p.entries[k].dof] += p.entries[k].coefficient * amount


@formula
def is_frictionless(row: BodyRow) -> bool:
    """Whether all of a contact's coefficients are zero."""
    return dot(row.mu, row.mu) == 0.0


@formula
def slack_load(row: JointRow) -> Real:
    """What the dofs' `load` holds of a row on several. If it is stiff, the solve adds its own."""
    return select(row.stiffness == 0.0, row.load, 0.0)


@formula
def times_mu(mu: Vec3, normal: Vec3, x: Spatial) -> Spatial:
    """Each component of a spatial vector at a contact, times its coefficient of friction."""
    about_normal = normal * ((mu.y - mu.z) * dot(normal, x.angular))
    return Spatial(
        x.angular * mu.z + about_normal, (x.linear - normal * dot(normal, x.linear)) * mu.x
    )


@formula
def friction_wrench(row: BodyRow, friction: Spatial) -> Spatial:
    """The wrench on link 2 of some friction at a contact."""
    at_point = times_mu(row.mu, row.wrench.linear, friction)
    return wrench_at(row.lever, at_point.linear, at_point.angular)
