"""The rigid bodies' stages: their motion, the passive forces and loads on them, and ddq."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence

import numpy as np

from brachia.engine.actuators import transmissions
from brachia.engine.constraints import warm_start_size
from brachia.engine.dynamics import aba, gimbals, loads, passive
from brachia.engine.integrators import euler, gyroscopic, implicit, midpoint
from brachia.kernel import Bound, Instance, table
from brachia.model import tables
from brachia.model.model import SEMI_IMPLICIT, Model
from brachia.model.parameters import Key
from brachia.runtime.loads import Payload, Push, load_stages, load_table
from brachia.runtime.step.pipeline import Phase, Stages
from brachia.runtime.workspace import Workspace

_UNSTABLE_TURN = 0.1  # in a step, from which the explicit gyroscopic force adds 1% of energy [rad]


class Bodies:
    """The links of a workspace, and the pushes and payloads on them."""

    def __init__(
        self, space: Workspace, timed: Sequence[Push | Payload], varied: Collection[Key]
    ) -> None:
        self.space, self._any_spring = space, any(key.field == "stiffness" for key in varied)
        self.loads = space.record(
            loads.Loads, world=space.world, loads=load_table(space.model, timed)
        )
        self._load_stages = load_stages(space.model, timed, varied)
        space.known_payloads = [load for load in timed if isinstance(load, Payload) and load.known]

    def stages(self, integrator: str, *, constrained: bool) -> Stages:
        """Their share of a step."""
        space = self.space
        timed = [each(self.loads) for each in self._load_stages]
        solve = self.damped_acceleration() if integrator in SEMI_IMPLICIT else self._solve()
        solve += self._inertial_terms(integrator, constrained)
        if constrained and space.world.coupled:  # the solver estimates its rows' masses from K
            solve.insert(0, aba.factor(space.world))
        return {
            Phase.KINEMATICS: [*space.motion(), *space.transmissions()],
            Phase.ACTUATION: space.passive_forces(any_spring=self._any_spring),
            Phase.LOADS: [*space.calls(loads.applied_wrenches), *timed],
            Phase.ACCELERATION: [*solve, *space.calls(euler.advance_velocity)],
            Phase.COMMIT: space.calls(euler.commit),
        }

    def explicit_acceleration(self) -> list[Bound]:
        """ddq in continuous time, with no force taken implicitly."""
        damped = self.space.world.damping_step > 0
        return (self.space.calls(passive.clear_implicit_terms) if damped else []) + self._solve()

    def damped_acceleration(self) -> list[Bound]:
        """ddq, with every force that resists the velocity taken implicitly."""
        damped = len(damped_transmissions(self.space.model))
        slopes = self.space.calls(transmissions.add_slopes) if damped else []
        slopes += self.space.fluid.damping() if self.space.fluid else []
        return [*slopes, *self._solve(couplings=True)]

    def _inertial_terms(self, integrator: str, constrained: bool) -> list[Bound]:
        """What an integrator does about the Coriolis and gyroscopic forces."""
        if integrator == "midpoint":
            return [midpoint.stagger(self.midpoint)] if constrained else []
        if integrator == "implicit":
            return [self._coriolis()] if self.space.model.nv else []
        if integrator == "euler":
            return self._gyroscopic(least_turn=_UNSTABLE_TURN)
        return self._gyroscopic(least_turn=0.0) if integrator == "implicitfast" else []

    @functools.cached_property
    def midpoint(self) -> Instance:
        """The record of that integrator."""
        space, model = self.space, self.space.model
        return space.record(
            midpoint.Midpoint,
            world=space.world,
            links=len(model.tables.links),
            q=model.nq,
            kept=model.na + model.nv,
            by_impulses=space.part("warmstart")[warm_start_size(model) - model.nv :],
            **dict.fromkeys(("dq", "ddq", "change"), model.nv),
        )

    def _coriolis(self) -> Bound:
        space, model = self.space, self.space.model
        firsts = np.flatnonzero(model.tables.dofs["parent"] < 0)
        sizes = np.diff(firsts, append=model.nv)
        places = zip(firsts, sizes, np.cumsum(sizes**2) - sizes**2, strict=True)
        trees = ({"first": first, "size": size, "at": at} for first, size, at in places)
        scratch = space.record(
            implicit.Coriolis,
            world=space.world,
            trees=table(implicit.TreeMatrix, trees),
            widest=sizes.max(),
            matrices=(sizes**2).sum(),
            column=model.nv,
            drags=space.fluid.record.links if space.fluid else 0,
            links=len(model.tables.links),
        )
        return implicit.implicit_coriolis(scratch)

    def _solve(self, *, couplings: bool = False) -> list[Bound]:
        space, calls = self.space, []
        if len(rows := space.model.tables.gimbals):
            group = space.record(gimbals.Gimbals, world=space.world, gimbals=rows)
            calls.append(gimbals.regularise_gimbals(group))
        return calls + space.acceleration(couplings=couplings)

    @property
    def lone_links(self) -> np.ndarray:
        """The free ones without children, whose gyroscopic force may be taken implicitly."""
        links = self.space.model.tables.links
        return np.setdiff1d(np.flatnonzero(links["kind"] == tables.FREE), links["parent"])

    def _gyroscopic(self, least_turn: float) -> list[Bound]:
        space, links, lone = self.space, self.space.model.tables.links, self.lone_links
        if not len(lone):
            return []
        lifted = not least_turn and np.isin(lone, space.model.tables.drag_ellipsoids["link"]).any()
        bodies = space.record(
            gyroscopic.FreeBodies,
            world=space.world,
            links=lone,
            least_turn=least_turn,
            dofs=(links["dof"][lone, None] + np.arange(6)).ravel()[::-1].copy(),
            columns=(6 if lifted else 3) * space.model.nv,
        )
        return [(space.fluid.implicit_lift if lifted else gyroscopic.implicit_gyroscopic)(bodies)]


def damped_transmissions(model: Model) -> np.ndarray:
    """Those whose force may depend on their velocity."""
    damped = np.ones(len(model.tables.transmissions), bool)
    for actuator in model.actuators:
        damped[actuator.outputs] = actuator.type not in ("motor", "adhesion")
    springs = model.tables.tendon_springs
    damping = springs["damping"] + springs["quadratic_damping"] + springs["cubic_damping"]
    damped[springs["transmission"]] = damping != 0
    return model.tables.transmissions[damped]
