"""What the stages that assemble and finish a step's problem share."""

from __future__ import annotations

from brachia.engine.constraints.problem import Problem
from brachia.engine.constraints.warm_start import WarmStart
from brachia.engine.world import World
from brachia.kernel import Array, Calls, Fixed, Real, Record

TOUCHING = 1e-9  # a gap or an overlap below this is none [m, rad]
HOLDING = 1e-7  # an equality that is off by less is put right within the step [m, rad]
JUMP = 10.0  # a mocap body that moves faster [m/s], or turns ten times as fast, was put there


class Settings(Record):
    """The model's options for the solver."""

    tolerance: float
    iterations: int
    rest_speed: float
    recovery_speed: float


class Stages(Record):
    """Each kind of constraint brings its own, so that a model compiles only those it uses."""

    screen: Calls  # set `needed` where something may act
    assemble: Calls  # add the rows that may act at the free velocity
    islands: Calls  # solve the worlds that the problem has left `by_islands`
    newton: Calls  # empty if every world goes to `islands`
    verify: Calls  # set `incomplete` where a row that was left out would act at the new dq_next
    widen: Calls  # where `incomplete`, have the next assembly include it
    curve: Calls  # aim curved equalities at the end of the step; set `incomplete` if not there yet
    finish: Calls
    correct: Calls


class Attempt(Record):
    """How far each world of a block has come with its step. All but `count` are 0 or 1."""

    needed: Real
    count: Real  # of earlier attempts
    first: bool  # no world has had one
    incomplete: Real
    cautious: Real  # ask for no motion, so that standing still is a solution
    curving: Real


class Constraints(Record):
    """The solver of a block of worlds."""

    world: World
    problem: Problem
    warm: WarmStart
    settings: Fixed[Settings]
    stages: Fixed[Stages]
    attempt: Attempt
    always: bool  # some constraint acts in every step
    has_closures: bool
    exact_flight: bool  # steps without an impulse are of second order or more
    free: Array[Real]  # dq_next without impulses
