"""The memory of a model's collision detection, with only the routines that it needs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachia.engine.collision import planes
from brachia.engine.collision.boxes import box_box
from brachia.engine.collision.broad_phase import sweep
from brachia.engine.collision.convex import convex
from brachia.engine.collision.features import RIM_POINTS
from brachia.engine.collision.field_distance import field_distance
from brachia.engine.collision.gjk_epa import MAX_FACETS, MAX_POINTS, separate
from brachia.engine.collision.height_fields import field_convex
from brachia.engine.collision.records import Collider, ContactPoint
from brachia.engine.collision.spheres import capsule_capsule, sphere_primitive
from brachia.engine.collision.thin_shapes import guard
from brachia.kernel import Bound, Instance, Program, Stage, table
from brachia.kernel.deferred import growth, on_first_use
from brachia.model.geometry import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    FIELD,
    HULL,
    KINDS,
    PLANE,
    SPHERE,
    UNSET,
    Geometry,
    Shape,
    ShapePair,
)

# Every other pairing takes `convex`.
_ROUTINES: dict[tuple[int, int], Stage] = {
    (PLANE, SPHERE): planes.plane_round,
    (PLANE, CAPSULE): planes.plane_round,
    (PLANE, ELLIPSOID): planes.plane_ellipsoid,
    (PLANE, CYLINDER): planes.plane_cylinder,
    (PLANE, BOX): planes.plane_box,
    (PLANE, HULL): planes.plane_hull,
    **{(FIELD, kind): field_convex for kind in range(SPHERE, KINDS)},
    **{(SPHERE, kind): sphere_primitive for kind in (SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX)},
    (CAPSULE, CAPSULE): capsule_capsule,
    (BOX, BOX): box_box,
}


def build_collider(geometry: Geometry, width: int = 1) -> Instance:
    """A `Collider` for one world. Set each shape's `X_WG` and `travel`, then run the phases."""
    corners = int(np.max(geometry.faces["corner_count"], initial=RIM_POINTS))
    collider = Instance(
        Collider,
        width,
        shapes=geometry.shapes.copy(),
        contacts=geometry.max_contacts,
        pairs=np.concatenate([geometry.pairs, table(ShapePair, [UNSET])]),
        bounds=len(geometry.shapes),
        visited=len(geometry.vertices),
        frontier=int(geometry.shapes["vertex_count"].max()),
        routines=KINDS**2,
        vertices=geometry.vertices,
        edges=geometry.edges,
        faces=geometry.faces,
        corners=geometry.corners,
        seeds=geometry.seeds,
        points=2 * corners + int(geometry.shapes["vertex_count"].max()) + 10,
        outline1=corners,
        outline2=corners,
        ring=3 * corners,
        general=Program([]),
        separate=Program([]),
        sweep=Program([]),
        to_field=Program([]),
        guard=Program([]),
    )
    collider.candidate_growth = growth(collider, "candidates")
    collider.former_growth = growth(collider, "former")
    collider.due_growth, collider.overlap_growth = (
        growth(collider, "due"),
        growth(collider, "overlaps"),
    )
    routines = _add_routines(collider, geometry.pairings)
    if box_box in routines:
        collider.general = _program(convex, collider)
    if {box_box, convex} & routines or len(geometry.vertices):
        _add_separation(collider)
    if len(geometry.grids):
        _add_height_fields(collider, geometry)
    if geometry.sweep:
        _add_sweep(collider, geometry)
    return collider


def add_guard(collider: Instance, geometry: Geometry) -> None:
    """Let it add contacts for thin, fast shapes. Few runs have any, so that is compiled late."""

    def build() -> Bound:
        kinds = {kind for pairing in geometry.pairings for kind in pairing}
        _add_routines(collider, [(min(kind, SPHERE), max(kind, SPHERE)) for kind in kinds])
        return guard(collider)._replace(keep=None)

    collider.guard, collider.inscribed = on_first_use(build), table(Shape, [{"kind": SPHERE}])


def _add_routines(collider: Instance, pairings: Sequence[tuple[int, int]]) -> set[Stage]:
    """The faces of a height field are tested as planes, and its edges as capsules."""
    kinds = [second for first, second in pairings if first == FIELD]
    edges = [(min(kind, CAPSULE), max(kind, CAPSULE)) for kind in kinds]
    needed = [*pairings, *((PLANE, kind) for kind in kinds), *edges]
    routines = {pairing: _ROUTINES.get(pairing, convex) for pairing in needed}
    for (first, second), routine in routines.items():
        call = routine(collider)
        collider.routines[first * KINDS + second] = call.stage, call.argument
    return set(routines.values())


def _program(stage: Stage, collider: Instance) -> Program:
    """The collider will hold the program, which therefore must not hold the collider."""
    return Program([stage(collider)._replace(keep=None)])


def _add_separation(collider: Instance) -> None:
    collider.separate = _program(separate, collider)
    _add_probe(collider)
    collider.differences = MAX_POINTS + 1
    collider.facets, collider.horizon = MAX_FACETS, 3 * MAX_FACETS


def _add_probe(collider: Instance) -> None:
    collider.nearest = Instance(ContactPoint, collider.kind.width)
    collider.probe = table(Shape, [{"kind": SPHERE}])


def _add_height_fields(collider: Instance, geometry: Geometry) -> None:
    collider.grids, collider.heights = geometry.grids, geometry.heights
    collider.pieces = table(Shape, [{"kind": PLANE}, {"kind": CAPSULE}])
    collider.overlap = Instance(ContactPoint, collider.kind.width)
    collider.gathered_growth = growth(collider, "gathered")
    collider.point_growth = growth(collider, "points")
    if geometry.grids["reach"].any():
        collider.to_field = _program(field_distance, collider)
        _add_probe(collider)


def _add_sweep(collider: Instance, geometry: Geometry) -> None:
    is_plane = geometry.shapes["kind"] == PLANE
    collider.sweep = _program(sweep, collider)
    collider.planes = np.flatnonzero(is_plane).astype(np.int64)
    collider.excluded = geometry.excluded
    collider.unswept = np.union1d(geometry.pairs["key"], geometry.apart)
    collider.along_axis = int((~is_plane).sum())
    collider.along_axis["index"] = np.flatnonzero(~is_plane)
