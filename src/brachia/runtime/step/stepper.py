"""A step, put together from the stages that a model needs and no others."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from brachia.engine.integrators import euler, midpoint, runge_kutta
from brachia.engine.loop import Loop
from brachia.errors import BrachiaWarning, InputError, ModelError, unknown_name
from brachia.kernel import LANES, Bound, Program
from brachia.kernel.ahead import compiling_ahead
from brachia.model.model import SEMI_IMPLICIT
from brachia.model.parameters import ROD_ARRAYS, Cell, Parameter
from brachia.runtime.controllers.protocol import Controller
from brachia.runtime.controllers.sampling import Sampling
from brachia.runtime.loads import Payload, Push
from brachia.runtime.recording.channels import Channel, derived_channels, model_channels
from brachia.runtime.step.actuation import Actuation
from brachia.runtime.step.adaptive import adaptive_step
from brachia.runtime.step.adhesion import adhesion_stages
from brachia.runtime.step.bodies import Bodies, damped_transmissions
from brachia.runtime.step.collision import Collision
from brachia.runtime.step.constraints import Constraints, slow_stages
from brachia.runtime.step.gearing import Gearing
from brachia.runtime.step.length_ranges import muscle_scales
from brachia.runtime.step.pipeline import FORWARD, Phase, Pipeline
from brachia.runtime.step.sensing import Sensing
from brachia.runtime.workspace import Workspace


class Stepper:
    """The records and calls that advance one workspace. Each thread has its own.

    `varied` holds the parameters that may differ from the model's.
    """

    def __init__(
        self,
        space: Workspace,
        controller: Controller | None,
        loads: Sequence[Push | Payload],
        varied: Collection[Parameter],
    ) -> None:
        self.space, model, keys = space, space.model, [each.key for each in varied]
        cells = [cell for each in varied for cell in each.storage]
        space.varied_bodies = [cell.row for cell in cells if cell.array == "bodies"]

        with compiling_ahead(slow_stages(space)):
            self.bodies = Bodies(space, loads, keys)
            self.actuation = Actuation(space, muscle_scales)
            self.gearing = Gearing(space, cells)
            self.sensing = Sensing(space, self.bodies.loads.loads)
            self.sampling = Sampling(space, controller, keys)
            self.rods = self._rods(loads, cells)
            integrator = self._choose_integrator()
            self.collision = Collision(space, self.sensing.values, cells)
            self.constraints = Constraints(space, self.collision.detection, self.gearing, cells)
            if self.constraints.present:
                self.constraints.record.exact_flight = integrator in ("rk4", "midpoint")
            explicit = integrator == "euler" and not model.settings.eulerdamp
            if not explicit and (self.constraints.present or not space.world.continuous):
                space.world.damping_step = model.timestep

            self._rigid = self.bodies.stages(integrator, constrained=self.constraints.present)
            self.pipeline = Pipeline(
                self._rigid,
                self.rods.stages() if self.rods else {},
                self.gearing.stages(),
                adhesion_stages(space, cells),
                self.actuation.stages(),
                self.collision.stages(),
                self.sensing.stages(
                    self.collision.detection,
                    self.constraints,
                    self.rods,
                    explicit=self._is_explicit(),
                ),
                self.sampling.stages(self.actuation),
                self.constraints.stages(),
            )
            self.pipeline[Phase.INTEGRATION] = self._integration(integrator)

        preparation = [*space.preparation(), *self.actuation.preparation()]
        preparation += self.rods.preparation(self.collision.surfaces) if self.rods else []
        self.prepare = Program(preparation)  # must run after a parameter has changed
        self.prepare()
        self.program = self.step()
        self.loop = space.record(Loop, world=space.world, step=self.program)
        self.loop.prepare = self.prepare if varied else Program(())

    def step(self, controls: Sequence[Bound] = (), observers: Sequence[Bound] = ()) -> Program:
        """A whole step. The observers see its forces, and the state that it began in."""
        added = {Phase.CONTROL: controls, Phase.RECORDING: observers}
        return Program(Pipeline(added, self.pipeline).calls())

    def forward(self, observers: Sequence[Bound] = ()) -> Program:
        """The part of a step that finds forces and readings, with the controls held."""
        return Program(Pipeline({Phase.RECORDING: observers}, self.pipeline).calls(FORWARD))

    def rates(self) -> Program:
        """ddq and `act_rate` of the smooth dynamics in continuous time, for the present u."""
        forces = self.pipeline.calls([Phase.ACTUATION, Phase.LOADS])
        motion = Pipeline(self._rigid, self.gearing.stages())[Phase.KINEMATICS]
        acceleration = self.gearing.in_continuous_time(self.bodies.explicit_acceleration())
        return Program([*motion, *forces, *acceleration])

    def channels(self) -> dict[str, Channel]:
        """All that can be recorded."""
        plant = model_channels(self.space, self.actuation)
        plant |= (self.rods.channels() if self.rods else {}) | self.constraints.channels()
        plant |= self.collision.channels() | self.gearing.channels()
        return plant | derived_channels(self.space, plant) | self.sampling.channels()

    def memory(self, cell: Cell) -> np.ndarray:
        """The live numbers of a cell of the parameter table."""
        array, row, column = cell
        if array == "controller":
            if column not in (known := self.sampling.binding.parameters):
                raise InputError(unknown_name("controller parameter", column, known))
            return known[column]
        if array == "measurement":
            if self.sampling.measurement is None:
                raise InputError(f"measurement.{column}: the controller has no measurement")
            return self.sampling.measurement.view(column)
        if array == "actuators":
            return self.actuation.rows[self.space.model.actuators[row].name][column]
        if array in ("dry_frictions", "surfaces"):  # these hold only the rows that can act
            own = (
                self.collision.surfaces
                if array == "surfaces"
                else self.constraints.joints.frictions
            )
            row = np.flatnonzero(own["shape" if array == "surfaces" else "slot"] == row)[0]
            return own[row : row + 1][column]
        if array in ROD_ARRAYS:
            return self.rods.memory(cell)
        owners: dict[str, Any] = {"loads": self.bodies.loads, "limits": self.constraints.joints}
        owners |= {"gearboxes": self.gearing.record, "supplies": self.actuation.bus}
        owners |= {"materials": self.constraints.surfaces}
        return getattr(owners.get(array, self.space.world), array)[row : row + 1][column]

    def _is_explicit(self) -> bool:
        """Whether a step's ddq is just what its forces give, with nothing taken implicitly."""
        tables = self.space.model.tables
        parts = tables.gimbals, self.bodies.lone_links, self.gearing.acting
        return not (self.space.world.damping_step or self.rods or any(map(len, parts)))

    def _rods(self, loads: Sequence[Push | Payload], cells: Sequence[Cell]) -> Any:
        if not self.space.model.rods:
            return None  # and nothing of theirs is imported
        from brachia.runtime.rods.stages import RodStages

        return RodStages(
            self.space, self.actuation, self.gearing.record, loads, self.bodies.loads.loads, cells
        )

    def _choose_integrator(self) -> str:
        w, model = self.space.world, self.space.model
        integrator = model.settings.integrator
        if self.rods and self.rods.coupled and integrator == "rk4":
            integrator = "euler"  # the only way for both to see each force at the same instant
        if integrator == "adaptive" and len(self.gearing.acting):
            warnings.warn(
                "The adaptive integrator cannot follow a gearbox's friction, which sticks and "
                "slips, so this model takes Euler steps.",
                BrachiaWarning,
                stacklevel=5,
            )
            integrator = "euler"
        if self.rods and self.rods.coupled and integrator == "midpoint":
            integrator = "implicit"  # likewise
        w.continuous = integrator in ("rk4", "adaptive")
        couples = model.tables.has_fluid or damped_transmissions(model)["couples"].any()
        if integrator in SEMI_IMPLICIT and couples:
            w.coupled = self.space.takes_couplings = True
        return integrator

    def _integration(self, integrator: str) -> list[Bound]:
        """An integrator of higher order, or with substeps, repeats earlier phases."""
        space, constrained = self.space, self.constraints.present
        if integrator == "adaptive":
            if constrained or space.width == LANES:
                raise ModelError(
                    "the adaptive integrator runs one smooth model: no batch, contact, limits, dry "
                    "friction or equalities. Switch those off in the options, or use 'rk4'."
                )
            return adaptive_step(space, self.rates())
        calls = []
        if integrator not in ("rk4", "midpoint") or constrained:
            calls += [*space.calls(euler.advance_position), *self.constraints.projections()]
        if integrator == "rk4":
            calls.append(self._runge_kutta())
        if integrator == "midpoint":
            calls += self._midpoint()
        if self.rods:
            return self.rods.substeps(self._rigid[Phase.KINEMATICS], self.pipeline, calls)
        return calls

    def _midpoint(self) -> list[Bound]:
        record, motion = self.bodies.midpoint, self.space.motion()
        lengths = Pipeline(self._rigid, self.gearing.stages())[Phase.KINEMATICS][len(motion) :]
        forces = self.pipeline.calls([Phase.ACTUATION, Phase.LOADS])
        record.motion = Program(motion)
        record.forces = Program([*lengths, *forces, *self.bodies.damped_acceleration()])
        stages = [midpoint.note_impulses] * self.constraints.present + [midpoint.midpoint]
        return [each(record) for each in stages]

    def _runge_kutta(self) -> Bound:
        model = self.space.model
        scratch = self.space.record(
            runge_kutta.RungeKutta,
            world=self.space.world,
            evaluate=self.rates(),
            evaluated=not self.constraints.present,
            q=model.nq,
            **dict.fromkeys(("dq", "rate", "mean_rate", "mean_ddq"), model.nv),
            **dict.fromkeys(("act", "act_end"), model.na),
        )
        return runge_kutta.runge_kutta(scratch)
