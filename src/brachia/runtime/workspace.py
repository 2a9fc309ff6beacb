"""The memory of one world or one block, and the stages of rigid-body dynamics that work on it."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from brachia.engine.actuators import linkages, paths
from brachia.engine.actuators import transmissions as transmission_stages
from brachia.engine.dynamics import aba, armature, crba, kinematics, ldl, passive, rnea
from brachia.engine.world import World
from brachia.kernel import DUAL, LANES, Bound, Instance, Program, Stage, reals
from brachia.kernel.memory import spread
from brachia.model.model import Model
from brachia.model.tables import HINGE
from brachia.runtime.state import Layout

T = TypeVar("T")

_TABLES = (
    "links", "dofs", "sphericals", "bodies", "frames", "terms", "transmissions", "angles",
    "site_lines", "tendon_springs",
)  # fmt: skip


class Workspace:
    """A `World` at its model's initial state, or on the memory of an existing `state`."""

    def __init__(
        self,
        model: Model,
        width: int,
        layout: Layout | None = None,
        state: np.ndarray | None = None,
        *,
        tuned: bool = True,
    ) -> None:
        self.model, self.width, self.layout = model, width, layout or Layout(model)
        self.varied_bodies: list[int] = []  # whose inertia may differ from the model's
        self.known_payloads: list[Any] = []  # that a controller adds to its nominal model
        self.state = reals(self.layout.size, width) if state is None else state
        for name, values in model.initial.items() if state is None else ():
            spread(self.part(name), values)

        lines, nv = len(model.tables.transmissions), model.nv
        sizes = dict.fromkeys(("length", "velocity", "force", "slope"), lines)
        sizes |= dict.fromkeys(("drive", "tau", "constraint_force", "ddq", "dq_next"), nv)
        sizes |= {"u": model.nu + 1, "act_rate": model.na, "act_next": model.na, "q_next": model.nq}
        self.world = self.record(
            World,
            h=model.timestep,
            has_wrenches=True,
            bus_voltage=np.inf,
            dofs_reversed=np.arange(nv, dtype=np.int64)[::-1].copy(),
            passed=nv,
            gravity=model.settings.gravity,
            outputs=model.actuators[-1].outputs.stop if model.actuators else 0,
            **{name: getattr(model.tables, name) for name in _TABLES},
            **{
                name: self.part(name)
                for name in self.layout.slices
                if name in World.__annotations__
            },
            **{name: self.reals(size) for name, size in sizes.items()},
        )
        self.set_hinges(np.arange(len(model.tables.links)))
        self.world.dq_move = self.world.dq_next
        self.takes_couplings = False  # the factor holds the implicit forces that join dofs
        self.world.coupled = self._inertial = model.tables.transmissions["in_mass_matrix"].any()
        self.paths = self._paths() if len(model.tables.paths) else None
        self.fluid = self._fluid()
        if tuned:
            self._set_springdampers()
        if tuned and self.paths:
            self._set_rest_lengths()
        Program(self.preparation())()

    def _fluid(self) -> Any:
        if not self.model.tables.has_fluid:
            return None  # and nothing of it is imported
        from brachia.runtime.fluid import FluidStages

        return FluidStages(self.model, self.world, self.width)

    def _set_springdampers(self) -> None:
        """Give each joint that asks for it the spring and damper of a time constant and ratio."""
        dofs, sphericals = self.world.dofs, self.world.sphericals
        for first, count, tau, ratio in self.model.tables.tuned.tolist():
            own = np.arange(first, first + count)
            inertia = 1 / mobility(self.model, np.eye(self.model.nv)[own])
            stiffness = inertia / (tau * ratio) ** 2
            dofs["joint_damping"][own] = 2 * inertia / tau
            dofs["stiffness"][own[dofs["q"][own] >= 0]] = stiffness
            sphericals["stiffness"][np.isin(sphericals["dof"], own)] = stiffness

    def _paths(self) -> Instance:
        rows = {
            name: getattr(self.model.tables, name) for name in ("paths", "segments", "crossings")
        }
        return self.record(paths.Paths, world=self.world, **rows)

    def _set_rest_lengths(self) -> None:
        """Give the spatial tendons the lengths that their equalities and springs start from."""
        w, (at_q0, at_springrefs) = self.world, _rest_lengths(self.model)
        w.transmissions["rest"] = at_q0
        unset = np.isnan(w.tendon_springs["slack_low"])
        for end in ("slack_low", "slack_high"):
            w.tendon_springs[end][unset] = at_springrefs[w.tendon_springs["transmission"][unset]]

    def set_hinges(self, links: np.ndarray) -> None:
        """Let the kinematics find the sines of the hinges among some links."""
        hinges = links[self.model.tables.links["kind"][links] == HINGE].astype(np.int64)
        padding = -len(hinges) % LANES * (self.width == 1)
        self.world.hinges = np.append(hinges, hinges[-1:].repeat(padding))

    def part(self, name: str) -> np.ndarray:
        """A part of the state, with shape (size, width)."""
        return self.state[self.layout.slices[name]]

    def reals(self, count: int) -> np.ndarray:
        """Fresh memory of this width."""
        return reals(count, self.width)

    def record(self, cls: type, /, **fields: object) -> Instance:
        """A fresh record of this width."""
        return Instance(cls, self.width, **fields)

    def calls(self, *stages: Stage) -> list[Bound]:
        """The calls of stages that work on the world."""
        return [each(self.world) for each in stages]

    def preparation(self) -> list[Bound]:
        """What follows from the parameters of the bodies and the joints."""
        return self.calls(rnea.combine_inertias) + (self.fluid.preparation() if self.fluid else [])

    def motion(self) -> list[Bound]:
        """Poses, velocities, inertias, and the wrenches that the bias acceleration takes."""
        return self.calls(kinematics.kinematics, rnea.inertial_wrenches)

    def transmissions(self) -> list[Bound]:
        """The lengths and velocities of the transmissions."""
        calls, lines = self.path_lengths(), self.model.tables.transmissions
        inertias = lines["in_mass_matrix"] + lines["rotor_inertia"] + lines["input_inertia"]
        if self.paths and inertias[lines["path"] >= 0].any():
            calls.append(paths.measure_bias(self.paths))
        for name, each in ("cranks", linkages.measure_cranks), ("parent_axes", linkages.turn_axes):
            if len(rows := getattr(self.model.tables, name)):
                calls.append(each(self.record(linkages.Linkages, world=self.world, **{name: rows})))
        return calls + self._where_needed(
            (transmission_stages.measure_angles, len(self.world.angles)),
            (transmission_stages.measure_sites, len(self.world.site_lines)),
            (transmission_stages.measure, len(self.world.transmissions)),
        )

    def path_lengths(self) -> list[Bound]:
        """The lengths and the Jacobians of the spatial tendons."""
        return [paths.measure_paths(self.paths)] if self.paths else []

    def tendon_bias(self, *, measured: bool = True) -> list[Bound]:
        """Take the bias force of the inertia along spatial tendons from tau."""
        if not (self._inertial and self.paths):
            return []
        return ([] if measured else self.transmissions()) + self.calls(armature.subtract_bias)

    def tendon_inertia(self) -> list[Bound]:
        """Take from tau what the inertia along tendons needs for ddq, once they are measured."""
        charge = self._where_needed((armature.subtract_acceleration, self._inertial))
        return self.tendon_bias() + charge

    def passive_forces(self, *, any_spring: bool = False, measured: bool = True) -> list[Bound]:
        """Start tau from the applied and passive forces, measuring the tendons if none has."""
        tables, springs = self.model.tables, self.world.sphericals["stiffness"]
        any_spring |= self.width == DUAL  # a stiffness of zero has a derivative
        lengths = [] if measured or not len(tables.tendon_springs) else self.transmissions()
        calls = lengths + self._where_needed(
            (passive.joint_forces, True),
            (passive.spherical_springs, len(springs) and (any_spring or springs.any())),
            (passive.tendon_forces, len(tables.tendon_springs)),
            (passive.gravity_compensation, tables.bodies["gravcomp"].any()),
        )
        return calls + (self.fluid.forces() if self.fluid else [])

    def sparse(self) -> np.ndarray:
        """The memory of a sparse mass matrix, made on demand since it is quadratic in the depth."""
        if "sparse" not in vars(self.world):
            self.world.sparse = self.reals(int((self.model.tables.dofs["depth"] + 1).sum()))
        return self.world.sparse

    def mass_matrix(self, *, couplings: bool = False, measured: bool = False) -> list[Bound]:
        """The sparse mass matrix, with the implicit terms that join dofs if asked."""
        self.sparse()
        lengths = self.path_lengths() if self._inertial and not measured else []
        damped = couplings and self.fluid
        composite = self.fluid.mass_matrix() if damped else crba.mass_matrix(self.world)
        added = (armature.add_inertias, self._inertial), (crba.add_couplings, couplings)
        return [*lengths, composite, *self._where_needed(*added)]

    def factorisation(self, *, couplings: bool = False, measured: bool = False) -> list[Bound]:
        """Factor the mass matrix."""
        if not self.world.coupled:
            return self.calls(aba.factor)
        return [*self.mass_matrix(couplings=couplings, measured=measured), *self.calls(crba.factor)]

    def acceleration(self, *, couplings: bool = False) -> list[Bound]:
        """Factor, and find ddq from tau and the links' F. Only if `coupled` is F moved into tau."""
        if not self.world.coupled:
            return self.calls(aba.accelerate)
        project, solve = self.calls(rnea.subtract_wrenches, ldl.solve_acceleration)
        factor = self.factorisation(couplings=couplings, measured=True)
        return [project, *self.tendon_bias(), *factor, solve]

    def _where_needed(self, *stages: tuple[Stage, object]) -> list[Bound]:
        return self.calls(*(each for each, needed in stages if needed))


class _Scratch(threading.local):
    """What this thread has built for each model that is alive, by the model's id."""

    def __init__(self) -> None:
        self.of_models: dict[int, dict[Any, Any]] = {}


scratch = _Scratch()


def scratch_of(model: Model) -> dict[Any, Any]:
    """This thread's store for a model. It goes when the model does, so it must not refer to it."""
    stores, key = scratch.of_models, id(model)
    if key not in stores:
        stores[key] = {None: weakref.ref(model, lambda _: stores.pop(key, None))}
    return stores[key]


def per_thread(build: Callable[[Model], T]) -> Callable[[Model], T]:
    """Keep what a function builds for a model in `scratch_of` it."""

    @functools.wraps(build)
    def kept(model: Model) -> T:
        if build not in (store := scratch_of(model)):
            store[build] = build(model)
        return store[build]

    return kept


@per_thread
def _rest_lengths(model: Model) -> list[np.ndarray]:
    """The lengths of the transmissions on spatial tendons, at q0 and at the joints' springrefs."""
    space, dofs = Workspace(model, 1, tuned=False), model.tables.dofs
    w, measure = space.world, Program([*space.calls(kinematics.kinematics), *space.path_lengths()])
    measure()
    at_q0 = w.transmissions["angle"].flatten()
    w.q[dofs["q"][dofs["q"] >= 0], 0] = dofs["springref"][dofs["q"] >= 0]
    measure()
    return [at_q0, w.transmissions["angle"].flatten()]


@per_thread
def _factored(model: Model) -> tuple[Instance, Program]:
    space = Workspace(model, 1, tuned=False)
    Program([*space.motion(), *space.factorisation()])()
    return space.world, Program(space.calls(ldl.solve_acceleration))


def mobility(model: Model, rows: np.ndarray) -> float:
    """The mean of J M⁻¹ Jᵀ at q0 over some rows J: the inverse of their effective inertia."""
    (w, solve), total = _factored(model), 0.0
    for row in rows:
        w.tau[:, 0] = row
        solve()
        total += row @ w.ddq[:, 0]
    return total / len(rows)
