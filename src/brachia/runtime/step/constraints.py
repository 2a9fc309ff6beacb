"""The constraints phase of a step: the stages that a model's kinds of constraint need."""

from __future__ import annotations

import collections
from collections.abc import Collection

import numpy as np

from brachia.engine.constraints import (
    closures,
    contacts,
    correction,
    gearboxes,
    joints,
    records,
    restitution,
    step,
    tendons,
)
from brachia.engine.constraints.warm_start import ROWS_PER_CLOSURE, ROWS_PER_LIMIT, warm_start
from brachia.engine.dynamics import kinematics
from brachia.kernel import Bound, Instance, Program, Stage
from brachia.kernel.deferred import growth, on_first_use
from brachia.model.model import Model
from brachia.model.parameters import Cell
from brachia.runtime.recording.channels import Channel, force_columns
from brachia.runtime.step import solver, surfaces
from brachia.runtime.step.gearing import Gearing
from brachia.runtime.step.pipeline import Phase, Stages
from brachia.runtime.workspace import Workspace


class Constraints:
    """The contacts, limits, dry friction, gearboxes and equalities of a workspace."""

    def __init__(
        self,
        space: Workspace,
        detection: Instance | None,
        gearing: Gearing,
        varied: Collection[Cell],
    ) -> None:
        self.space, model, rows = space, space.model, space.model.tables
        frictions = _acting_frictions(model, varied)
        always = any(map(len, (frictions, rows.couplings, rows.closures, gearing.acting)))
        self.present = bool(model.nv and (always or detection or len(rows.limits)))
        self.joints = space.record(
            joints.Joints,
            limits=rows.limits,
            frictions=frictions,
            couplings=rows.couplings,
            included=ROWS_PER_LIMIT * len(rows.limits),
        )
        self.surfaces: Instance | None = None  # the materials, if any contact can yield
        if not self.present:
            return
        space.world.dq_move = space.reals(model.nv)
        c = self.record = self.joints.constraints = space.record(
            records.Constraints,
            world=space.world,
            problem=solver.problem(model, space.width, gearing.acting),
            warm=warm_start(model, space.part("warmstart")),
            settings=_settings(model),
            attempt=space.record(records.Attempt),
            always=always,
            has_closures=bool(len(rows.closures)),
            free=model.nv,
        )
        self._calls: dict[str, list[Bound]] = collections.defaultdict(list)
        self._add_joints(always)
        if len(gearing.acting):
            self._add_gearboxes(gearing)
        if detection is not None:
            self._add_contacts(detection, varied)
        if len(rows.closures):
            self._add_closures()
        if model.settings.soft_contact and len(rows.soft_rows):
            self._calls["assemble"].append(surfaces.soft_rows(space, c))
            self._calls["curve"].clear()  # a spring takes up what the tangent misses
        else:
            self._calls["assemble"] += self._calls["predict"]
        if _can_rebound(model, varied):
            self._calls["assemble"].append(restitution.aim_rebounds(c))
            self._calls["finish"].insert(0, restitution.note_landings(c))
        listed = ("screen", "assemble", "verify", "widen", "curve", "finish")
        c.stages = Instance(
            records.Stages,
            1,
            newton=solver.on_lanes(space, c.problem),
            islands=solver.by_islands(space, c.problem, gearing.acting),
            correct=on_first_use(lambda: correction.correct_positions(c)),
            **{name: Program(self._calls[name]) for name in listed},
        )

    def _add_joints(self, always: bool) -> None:
        group, calls = self.joints, self._calls
        if len(group.couplings):
            calls["assemble"].append(joints.add_couplings(group))
        ties, ropes = group.couplings, (group.limits["path"] >= 0).any()
        on_paths = (np.maximum(ties["path1"], ties["path2"]) >= 0).any()
        curved = on_paths or any(ties[power].any() for power in ("c2", "c3", "c4"))
        if curved or ropes:
            end = self._end()
            lengths = [*end.calls(kinematics.kinematics), *end.path_lengths()]
            group.end, group.measure_end = end.world, Program(lengths * bool(on_paths or ropes))
        if ropes:
            ends = len(group.included)
            limits = self.space.record(tendons.CurvedLimits, joints=group, curves=ends)
            calls["predict"].append(tendons.predict_curves(limits))
            calls["curve"].append(tendons.curve_limits(limits))
        if curved:
            calls["curve"].append(joints.curve_couplings(group))
        if len(group.frictions):
            calls["assemble"].append(joints.add_frictions(group))
        if len(group.limits):
            calls["screen"] += [] if always else [joints.screen_limits(group)]
            calls["assemble"].append(joints.add_limits(group))
            calls["verify"].append(joints.verify_limits(group))
            calls["widen"].append(joints.widen_limits(group))

    def _add_gearboxes(self, gearing: Gearing) -> None:
        group = self.space.record(
            gearboxes.GearRows,
            constraints=self.record,
            gearboxes=gearing.record.gearboxes,
            acting=gearing.acting,
        )
        self._calls["assemble"].append(gearboxes.add_gearboxes(group))
        self._calls["finish"].append(gearboxes.finish_gearboxes(group))

    def _add_contacts(self, detection: Instance, varied: Collection[Cell]) -> None:
        group = self.space.record(
            contacts.Contacts,
            constraints=self.record,
            detection=detection,
            other_rows=ROWS_PER_CLOSURE * len(self.space.model.tables.closures),
        )
        group.range_growth = growth(group, "ranges")
        self._calls["screen"].append(contacts.screen_contacts(group))
        self._calls["assemble"].append(contacts.add_contacts(group))
        self._calls["verify"].append(contacts.verify_contacts(group))
        self._calls["widen"].append(contacts.widen_contacts(group))
        self._calls["finish"].append(contacts.finish_contacts(group))
        surfaces.add_surfaces(self.space, group, self._calls)
        self.surfaces = surfaces.soft_contacts(self.space, group, self._calls, varied)

    def _end(self) -> Workspace:
        """A workspace for the poses at the end of a step."""
        end, w = Workspace(self.space.model, self.space.width), self.space.world
        end.world.mocap_pos, end.world.mocap_quat = w.mocap_pos, w.mocap_quat
        return end

    def _add_closures(self) -> None:
        space, end, rows = self.space, self._end(), self.space.model.tables.closures
        loops, bases = _loops(space.model)
        end.set_hinges(loops)
        group = space.record(
            closures.Closures,
            constraints=self.record,
            closures=rows,
            first_rows=len(rows),
            end=end.world,
            loops=loops,
            bases=bases,
        )
        self._calls["assemble"].append(closures.add_closures(group))
        self._calls["predict"].insert(0, closures.predict_closures(group))
        self._calls["curve"].insert(0, closures.curve_closures(group))
        self._calls["finish"].append(closures.finish_closures(group))

    def stages(self) -> Stages:
        """Their share of a step."""
        if not self.present:
            return {}
        return {Phase.CONSTRAINTS: [*self._calls["before"], step.apply_impulses(self.record)]}

    def projections(self) -> list[Bound]:
        """After the position update."""
        balls = self.present and (self.joints.limits["ball"] >= 0).any()
        rigid = not self.space.model.settings.soft_contact
        return [joints.round_ball_limits(self.joints)] if balls and rigid else []

    def channels(self) -> dict[str, Channel]:
        """The generalised force of all constraints."""
        force = Channel(force_columns(self.space.model), [self.space.world.constraint_force])
        return {"constraint_force": force} if self.present else {}


def slow_stages(space: Workspace) -> list[tuple[Stage, int]]:
    """Those that take longest to compile, with their widths, in the order of their use."""
    model, rows = space.model, space.model.tables
    touches = model.geometry is not None and model.geometry.pairings
    others = rows.limits, rows.couplings, rows.closures, _acting_frictions(model, ())
    if not (model.nv and (touches or any(map(len, others)))):
        return []
    of_contacts = [contacts.add_contacts, contacts.widen_contacts, contacts.finish_contacts]
    first = [(each, space.width) for each in of_contacts if touches]
    return [*first, *solver.slow_stages(space), (step.apply_impulses, space.width)]


def _loops(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The links between the two frames of each closure, and those that they hang from."""
    parents, frames, rows = model.tables.links["parent"], model.tables.frames, model.tables.closures
    loops, bases = set(), set()
    for ends in zip(frames["link"][rows["frame1"]], frames["link"][rows["frame2"]], strict=True):
        one, two = ends
        while one != two:
            loops.add(max(one, two))
            one, two = parents[max(one, two)], min(one, two)
        bases.add(one)
    return np.array(sorted(loops), np.int64), np.array(sorted(bases - loops), np.int64)


def _settings(model: Model) -> Instance:
    given = model.settings
    return Instance(
        records.Settings,
        1,
        tolerance=given.solver_tolerance,
        iterations=given.solver_iterations,
        rest_speed=given.rest_speed,
        recovery_speed=given.recovery_speed,
    )


def _acting_frictions(model: Model, varied: Collection[Cell]) -> np.ndarray:
    rows = model.tables.dry_frictions
    acting = rows["force"] > 0
    acting[[cell.row for cell in varied if cell.array == "dry_frictions"]] = True
    return rows[acting & (rows["count"] > 0)]


def _can_rebound(model: Model, varied: Collection[Cell]) -> bool:
    geometry = model.geometry
    surfaces = [model.tables.limits, *([geometry.shapes, geometry.pairs] if geometry else [])]
    written = any((rows["restitution"] > 0).any() for rows in surfaces)
    return written or any(cell.column == "restitution" for cell in varied)
