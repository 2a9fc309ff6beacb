"""Spec to Model, stage by stage."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from brachia import formats
from brachia.compiler.actuation import Actuation
from brachia.compiler.assets import Assets
from brachia.compiler.checks import check_spec
from brachia.compiler.compliance import check_compliance
from brachia.compiler.constraints import Constraints
from brachia.compiler.fluid import fluid_shapes
from brachia.compiler.geometry import Placement, compile_geometry
from brachia.compiler.gimbals import find_gimbals, gimbal_warning
from brachia.compiler.hinged import without_hinged_pairs
from brachia.compiler.keyframes import compile_keyframes
from brachia.compiler.lines import LinearLengths
from brachia.compiler.mass import mass_properties
from brachia.compiler.rods import Rods, touched_geoms, unfelt_by_rods
from brachia.compiler.sensors import Sensors
from brachia.compiler.source import SpecSource
from brachia.compiler.tree import Row, Tree, placement
from brachia.errors import InputError
from brachia.kernel import table
from brachia.model import paths
from brachia.model import tables as rows
from brachia.model.compliance import SoftRow
from brachia.model.fluid import DragBox, DragEllipsoid
from brachia.model.model import Model, Settings, Tables
from brachia.model.parts import BodyInfo, GeomInfo
from brachia.model.sensors import Sensor
from brachia.resources import VFS
from brachia.spec import Spec

_log = logging.getLogger("brachia")


def load(name: str | os.PathLike[str], vfs: VFS | None = None, **options: Any) -> Model:
    """Read a model file and compile it. The options are those of `parse`."""
    start = time.perf_counter()
    spec = formats.parse(name, vfs, **options)
    return _compile(spec, vfs, {"parse": time.perf_counter() - start})


def compile(spec: Spec, vfs: VFS | None = None) -> Model:
    """Check a spec and turn it into a model. Later edits of the spec do not reach the model.

    `vfs` serves meshes that the spec names but does not hold yet.
    """
    if not isinstance(spec, Spec):
        raise InputError(f"compile takes a Spec, not {spec!r}; `load` takes a file's name")
    return _compile(spec.copy(), vfs, {})


@contextlib.contextmanager
def _timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    """Time a stage, less the stages that are timed inside it."""
    start, inner = time.perf_counter(), sum(timings.values())
    yield
    timings[stage] = time.perf_counter() - start - (sum(timings.values()) - inner)


@functools.lru_cache(maxsize=1024)
def _log_once(warning: str, *handlers: logging.Handler) -> None:
    """Studies compile a model many times. A warning is logged again only for new handlers."""
    _log.warning("%s", warning)


def _compile(spec: Spec, vfs: VFS | None, timings: dict[str, float]) -> Model:
    warnings = list(spec.warnings)
    with _timed(timings, "checks"):
        check_spec(spec)
        warnings += check_compliance(spec) + unfelt_by_rods(spec)
        assets = Assets(spec, vfs, warnings, timings)
    with _timed(timings, "tree"):
        tree = Tree(spec)
    with _timed(timings, "masses"):
        masses = mass_properties(tree.bodies.elements, spec.options, assets, warnings)
    with _timed(timings, "geometry"):
        geometry = _geometry(spec, tree, assets, warnings)
    with _timed(timings, "tables"):
        lines = LinearLengths(spec, tree)
        actuation = Actuation(spec, tree, lines, warnings)
        rods = Rods(spec, tree, actuation)
        constraints = Constraints(spec, tree, lines, actuation.first_tendon)
        sensors = Sensors(spec, tree, actuation, rods.infos, masses, assets, warnings)
        in_fluid = fluid_shapes(spec, tree, masses, assets, warnings)
        tables = _tables(tree, tree.body_rows(masses), in_fluid, actuation, constraints, sensors)
        warnings += gimbal_warning(tree, tables.gimbals)
        initial = _initial(spec, tree, actuation) | rods.initial()
        keyframes = compile_keyframes(spec)
    timings["total"] = sum(timings.values())
    warnings = list(dict.fromkeys(warnings))
    for warning in warnings if _log.isEnabledFor(logging.WARNING) else ():
        _log_once(warning, *_log.handlers)

    mocap = {body: i for i, body in enumerate(tree.mocap)}
    bodies = zip(tree.bodies.elements, tree.bodies.names, masses, strict=True)
    geoms = enumerate(zip(tree.geoms.elements, tree.geoms.names, strict=True))
    return Model(
        name=spec.name,
        settings=Settings(*(getattr(spec.options, f.name) for f in dataclasses.fields(Settings))),
        joints=tuple(tree.joint_infos),
        bodies=tuple(
            BodyInfo(name, tree.parent(body), m.mass, m.com, m.inertia, mocap.get(body))
            for body, name, m in bodies
        ),
        geoms=tuple(
            GeomInfo(name, geom.type, tree.frames[tree.geom_frame(g)]["body"], tree.geom_frame(g))
            for g, (geom, name) in geoms
        ),
        actuators=tuple(actuation.actuators),
        inputs=tuple(actuation.input_infos),
        sensors=tuple(sensors.infos),
        rods=tuple(rods.infos),
        site_names=tuple(tree.sites.names),
        tendon_names=tuple(lines.tendons.names),
        equality_names=tuple(constraints.equalities.names),
        warnings=warnings,
        timings=timings,
        initial=initial,
        keyframes=keyframes,
        tables=tables,
        geometry=geometry,
        source=SpecSource(spec, actuation.mountings),
        sensor_tables=sensors.tables,
    )


def _geometry(spec: Spec, tree: Tree, assets: Assets, warnings: list[str]) -> Any:
    placements, parents = [], [0] * len(tree.links)
    for b, body in enumerate(tree.bodies.elements):
        link = tree.link_of[b]
        if body.joints:
            parents[link] = tree.link_of[tree.parent(body)]
        placements += [Placement(body, b, link, tree.X_LB[b] @ placement(g)) for g in body.geoms]
    static = [link["last_dof"] < 0 for link in tree.links]
    keep = touched_geoms(spec)
    geometry = compile_geometry(
        spec, tree.geoms.elements, placements, parents, static, assets, warnings, keep=keep
    )
    return geometry and without_hinged_pairs(geometry, table(rows.Link, tree.links))


def _tables(
    tree: Tree,
    bodies: list[Row],
    in_fluid: tuple[list[Row], list[Row]],
    actuation: Actuation,
    constraints: Constraints,
    sensors: Sensors,
) -> Tables:
    return Tables(
        links=table(rows.Link, tree.links),
        dofs=table(rows.Dof, tree.dofs),
        sphericals=table(rows.Spherical, tree.sphericals),
        tuned=table(rows.Tuned, tree.tuned),
        gimbals=table(rows.Gimbal, find_gimbals(tree, bodies, actuation.transmissions)),
        bodies=table(rows.Body, bodies),
        drag_boxes=table(DragBox, in_fluid[0]),
        drag_ellipsoids=table(DragEllipsoid, in_fluid[1]),
        frames=table(rows.Frame, tree.frames),
        terms=table(rows.Term, actuation.lines.terms),
        transmissions=table(rows.Transmission, actuation.transmissions),
        gearboxes=table(rows.Gearbox, actuation.gearboxes),
        supplies=table(rows.Supply, actuation.supplies),
        angles=table(rows.Angle, actuation.angles),
        site_lines=table(rows.SiteLine, actuation.site_lines),
        tendon_springs=table(rows.TendonSpring, actuation.tendons.springs),
        paths=table(paths.Path, actuation.tendons.paths),
        segments=table(paths.Segment, actuation.lines.paths.segments),
        crossings=table(paths.Crossing, actuation.lines.paths.crossings),
        cranks=table(paths.Crank, actuation.cranks),
        parent_axes=table(paths.ParentAxis, actuation.parent_axes),
        pads=table(paths.Pad, actuation.pads),
        force_limits=table(paths.ForceLimit, actuation.tendons.force_limits),
        limited_outputs=np.array(actuation.tendons.limited_outputs, np.int64),
        inputs=table(rows.Input, actuation.inputs),
        delays=table(rows.Delay, actuation.delays),
        taps=table(rows.Tap, actuation.taps),
        idle_outputs=np.array(actuation.idle_outputs, np.int64),
        idle_states=np.array(actuation.idle_states, np.int64),
        limits=table(rows.Limit, constraints.limits),
        dry_frictions=table(rows.DryFriction, constraints.dry_frictions),
        soft_rows=table(SoftRow, constraints.soft_rows),
        couplings=table(rows.Coupling, constraints.couplings),
        closures=table(rows.Closure, constraints.closures),
        sensors=table(Sensor, sensors.rows),
    )


def _initial(spec: Spec, tree: Tree, actuation: Actuation) -> dict[str, np.ndarray]:
    parts = {
        "q": tree.q0,
        "history": actuation.history,
        "ctrl": [each.neutral for each in actuation.input_infos],
        "eq_active": [equality.active for equality in spec.equalities],
        "mocap_pos": [body.pos for body in tree.mocap],
        "mocap_quat": [placement(body).quat for body in tree.mocap],
    }
    return {name: np.array(values, dtype=float).ravel() for name, values in parts.items()}
