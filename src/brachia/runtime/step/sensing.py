"""Which sensor stages a model needs, and when in the step they run."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from brachia.engine.collision import gjk_epa
from brachia.engine.collision.records import Collider, ContactPoint
from brachia.engine.dynamics import passive, rnea
from brachia.engine.observers import (
    contacts,
    histories,
    inside,
    limits,
    proximity,
    rays,
    sensors,
    subtrees,
)
from brachia.kernel import Bound, Instance, Program, Stage
from brachia.kernel.records import solo_width
from brachia.model import sensors as kinds
from brachia.runtime.step.constraints import Constraints
from brachia.runtime.step.pipeline import Phase, Stages
from brachia.runtime.workspace import Workspace

_STATE = (
    kinds.COORDINATE, kinds.RATE, kinds.UNIT_QUATERNION, kinds.LENGTH, kinds.SPEED, kinds.CLOCK,
)  # fmt: skip
_DRIVES = (kinds.JOINT_FORCE, kinds.FORCE, kinds.TENDON_FORCE)
_FRAMES = range(kinds.FRAME_POSITION, kinds.PROJECTION + 1)
_ACCELERATIONS = range(kinds.ACCELEROMETER, kinds.WRENCH_TORQUE + 1)
_WRENCHES = (kinds.WRENCH_FORCE, kinds.WRENCH_TORQUE)
_DISTANCES = (kinds.DISTANCE, kinds.NORMAL, kinds.FROMTO)
_LATE = (*_DRIVES, *_ACCELERATIONS, kinds.TOUCH, kinds.CONTACT, kinds.LIMIT_FORCE)


class Sensing:
    """The sensors of a workspace. Their stages write `values`, and `publish` copies those."""

    def __init__(self, space: Workspace, loads: np.ndarray) -> None:
        self.space, self.loads, self.rows = space, loads, space.model.tables.sensors
        self.tables: kinds.SensorTables = space.model.sensor_tables
        self.values = space.reals(len(space.part("sensors")))
        for at, size in self._among([kinds.UNAVAILABLE])[["at", "size"]].tolist():
            self.values[at : at + size] = np.nan
        # this also makes the rods find their forces within the step's own phases
        if len(self._among(_WRENCHES)) or len(self._among(_ACCELERATIONS, on_rod=True)):
            space.world.external = len(space.model.bodies)

    def stages(
        self, detection: Instance | None, constraints: Constraints, rods: Any, *, explicit: bool
    ) -> Stages:
        """Their share of a step. Unless its ddq is `explicit`, accelerometers factor M afresh."""
        if not len(self.rows):
            return {}
        late = np.isin(self.rows["kind"], _LATE)
        early_reports, early_pushes = self._publication(self.rows[~late])
        late_reports, late_pushes = self._publication(self.rows[late])
        return {
            Phase.SENSING: [
                *self._calls(sensors.sense_vectors, _STATE),
                *self._calls(sensors.sense_frames, _FRAMES),
                *self._calls(
                    subtrees.sense_subtrees, range(kinds.SUBTREE_COM, kinds.SUBTREE_MOMENTUM + 1)
                ),
                *self._calls(
                    subtrees.sense_energies, (kinds.KINETIC_ENERGY, kinds.POTENTIAL_ENERGY)
                ),
                *self._calls(limits.sense_limits, (kinds.LIMIT_GAP, kinds.LIMIT_RATE)),
                *self._calls(inside.sense_inside, [kinds.INSIDE]),
                *self._proximity(proximity.sense_proximity, _DISTANCES),
                *self._proximity(proximity.sense_protrusion, [kinds.PROTRUSION]),
                *self._ranges(),
                *self._rod_motion(rods),
                *early_reports,
            ],
            Phase.FORCE_SENSING: [
                *self._calls(sensors.sense_vectors, _DRIVES),
                *self._contacts(detection),
                *self._limit_forces(constraints),
                *self._accelerations(explicit),
                *self._rod_loads(rods),
                *late_reports,
            ],
            Phase.COMMIT: [*early_pushes, *late_pushes],
        }

    def _among(self, chosen: Collection[int], *, on_rod: bool = False) -> np.ndarray:
        placed = (self.rows["target_on_rod"] + self.rows["reference_on_rod"] > 0) == on_rod
        return self.rows[np.isin(self.rows["kind"], list(chosen)) & placed]

    def _group(self, rows: np.ndarray) -> Instance:
        return self.space.record(
            sensors.Sensors,
            world=self.space.world,
            sensors=rows,
            values=self.values,
            members=self.tables.members,
            loads=self.loads,
        )

    def _calls(self, sense: Stage, chosen: Collection[int]) -> list[Bound]:
        return [sense(self._group(rows))] if len(rows := self._among(chosen)) else []

    def _publication(self, rows: np.ndarray) -> tuple[list[Bound], list[Bound]]:
        """What puts some readings into the state, and what keeps their past after the step."""
        reports = [sensors.publish(self._group(rows))] if len(rows) else []
        kept = self.tables.histories
        if not len(kept := kept[np.isin(kept["at"], rows["at"][rows["size"] > 0])]):
            return reports, []
        group = self.space.record(
            histories.Histories,
            world=self.space.world,
            histories=kept,
            taps=self.tables.taps,
            samples=len(self.values),
            due=len(self.values),
        )
        return [*reports, histories.read_histories(group)], [histories.push_histories(group)]

    def _accelerations(self, explicit: bool) -> list[Bound]:
        rows, carried = self._among(_ACCELERATIONS), any(r.carried for r in self.space.model.rods)
        if not len(rows) and not (carried and len(self._among(_ACCELERATIONS, on_rod=True))):
            return []
        space, group = self.space, self._group(rows)
        if explicit:
            group.ddq = space.world.ddq
            return [sensors.sense_accelerations(group)]
        plain = space.calls(passive.clear_implicit_terms) + space.factorisation()
        if not space.world.coupled:
            plain += space.calls(rnea.subtract_wrenches)
        group.ddq = space.model.nv
        return [*plain, sensors.solve_explicitly(group), sensors.sense_accelerations(group)]

    def _rod_motion(self, rods: Any) -> list[Bound]:
        if not len(rows := self._among(_FRAMES, on_rod=True)):
            return []
        from brachia.engine.rods.sensors import sense_motion

        return [sense_motion(self._rod_group(rods, rows))]

    def _rod_loads(self, rods: Any) -> list[Bound]:
        if not len(rows := self._among(_ACCELERATIONS, on_rod=True)):
            return []
        from brachia.engine.rods import elasticity, viscosity
        from brachia.engine.rods.sensors import sense_loads

        group = self._rod_group(rods, rows)
        group.saved, group.kick = len(rods.rods.tiles), Program(rods.kick() + rods.forces.follow())
        group.elastic = Program([elasticity.stretch(rods.rods), elasticity.bend(rods.rods)])
        damped = rods.forces.uses("material_damping")
        group.viscous = Program([viscosity.damp_strains(rods.rods)] if damped else [])
        return [sense_loads(group)]

    def _rod_group(self, rods: Any, rows: np.ndarray) -> Instance:
        from brachia.engine.rods.sensors import RodSensors

        fields = {"group": self._group(rows), "sites": self.tables.rod_sites}
        return rods.chain.record(RodSensors, rods=rods.rods, **fields)

    def _contacts(self, detection: Instance | None) -> list[Bound]:
        if detection is None or not len(rows := self._among([kinds.CONTACT])):
            return []
        group = self.space.record(
            contacts.ContactSensors,
            group=self._group(rows),
            detection=detection,
            matches=self.space.model.geometry.max_contacts,
        )
        return [contacts.sense_contacts(group)]

    def _limit_forces(self, constraints: Constraints) -> list[Bound]:
        if not constraints.present or not len(rows := self._among([kinds.LIMIT_FORCE])):
            return []
        fields = {"group": self._group(rows), "warm": constraints.record.warm}
        return [limits.sense_limit_forces(self.space.record(limits.LimitForces, **fields))]

    def _proximity(self, sense: Stage, chosen: Collection[int]) -> list[Bound]:
        if not len(rows := self._among(chosen)):
            return []
        width = solo_width(self.space.width)
        collider = Instance(
            Collider,
            width,
            nearest=Instance(ContactPoint, width),
            differences=gjk_epa.MAX_POINTS + 1,
            facets=gjk_epa.MAX_FACETS,
            horizon=3 * gjk_epa.MAX_FACETS,
        )
        if shapes := self.tables.shapes:
            collider.shapes = shapes.shapes.copy()
            collider.vertices, collider.edges = shapes.vertices, shapes.edges
            collider.seeds = shapes.seeds
        collider.separate = Program([gjk_epa.separate(collider)._replace(keep=None)])
        group = self.space.record(proximity.Proximity, group=self._group(rows), collider=collider)
        return [sense(group)]

    def _ranges(self) -> list[Bound]:
        if not len(rows := self._among([kinds.RANGE])):
            return []
        tables = self.tables
        scene = Instance(
            rays.Scene, 1, geoms=tables.visibles, boxes=tables.boxes, triangles=tables.triangles
        )
        scene.grids, scene.heights = tables.grids
        group = self.space.record(
            rays.Rangefinders, group=self._group(rows), rays=tables.rays, scene=scene
        )
        return [rays.sense_ranges(group)]
