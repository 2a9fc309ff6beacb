"""Which geoms can collide, and the tables that describe them to the engine."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from brachia.compiler.assets import Assets
from brachia.compiler.compliance import material
from brachia.compiler.shapes import add_grids, mesh_warnings, split_meshes
from brachia.errors import unknown_name
from brachia.kernel import table
from brachia.model.compliance import Material
from brachia.model.geometry import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    FIELD,
    FIELD_POINTS,
    HULL,
    KINDS,
    OUTLINE_POINTS,
    PLANE,
    SPHERE,
    UNSET,
    Geometry,
    Shape,
    ShapePair,
    may_collide,
    pair_key,
)
from brachia.spec import Body, Geom, Pair, Spec, pose

LISTED_PAIRS = 300  # testing so many pairs one by one costs about what a sweep does
CONTACTS_PER_SHAPE = 32  # a box in a dense pile owns about 12
CONTACTS_PER_LOOSE_BODY = 96  # more; those that fall together look ahead to all their neighbours

_KIND = {
    "plane": PLANE,
    "hfield": FIELD,
    "point": SPHERE,
    "sphere": SPHERE,
    "capsule": CAPSULE,
    "ellipsoid": ELLIPSOID,
    "cylinder": CYLINDER,
    "box": BOX,
    "mesh": HULL,
}


class Placement(NamedTuple):
    """Where a geom sits."""

    body: Body
    body_index: int
    link: int  # the rigid assembly that it is welded to; 0 is the world
    pose: pose.Pose  # X_LG


def compile_geometry(
    spec: Spec,
    geoms: list[Geom],
    placements: list[Placement],
    link_parents: list[int],
    static: list[bool],
    assets: Assets,
    warnings: list[str],
    *,
    keep: Collection[int] = (),
) -> Geometry | None:
    """The collision tables of a model; None if nothing can collide.

    The geoms numbered in `keep` become shapes even if they can meet no other geom.
    """
    assets.terrains()  # even one that no geom names must be fit to save
    for geom in geoms:
        _check_surface(geom)
        if geom.type == "hfield":
            assets.terrain(geom)
        elif geom.hfield:
            raise geom.error("it names a height field, so its type must be 'hfield'")
    declared = _declared_pairs(spec, geoms, warnings)
    excluded = _excluded_bodies(spec, placements)
    if spec.options.max_contacts is not None and spec.options.max_contacts < 1:
        raise spec.options.error(f"max_contacts must be positive, not {spec.options.max_contacts}")
    if not spec.options.contact:
        return None

    forced = {*keep, *(index for pair in declared for index in pair)}
    rows = [
        _filter_row(index, geom, place, link_parents, static, spec.options.filterparent)
        for index, (geom, place) in enumerate(zip(geoms, placements, strict=True))
        if geom.contype or geom.conaffinity or index in forced
    ]
    census = _census(rows, _of_shapes(rows, declared), excluded)
    rows = [row for row in rows if row["geom"] in census.met or row["geom"] in keep]
    rows, hulls = split_meshes(rows, geoms, assets)
    if missing := {*census.met, *keep} - {row["geom"] for row in rows}:
        names = ", ".join(sorted({repr(geoms[index].mesh) for index in missing}))
        warnings.append(f"geoms with the meshes {names} will not collide: the files are missing")
        declared = {pair: each for pair, each in declared.items() if missing.isdisjoint(pair)}
    named = _of_shapes(rows, declared)
    census = _census(rows, named, excluded)
    if missing:
        rows = [row for row in rows if row["geom"] in census.met or row["geom"] in keep]
        named = _of_shapes(rows, declared)
        census = _census(rows, named, excluded)
    if not rows:
        return None

    for row in rows:
        geom = geoms[row["geom"]]
        if row["kind"] == PLANE and not row["static"]:
            raise geom.error("a plane that collides must be fixed to the world or a mocap body")
        row.update(**_surface(geom), X_LG=_numbers(placements[row["geom"]].pose))
    grids, heights = add_grids(rows, geoms, assets, spec)
    _widen_bounds(rows, named)
    warnings += mesh_warnings(rows, geoms, [place.body for place in placements], spec, assets)
    room = CONTACTS_PER_SHAPE * (1 + sum(not row["static"] for row in rows))
    room += CONTACTS_PER_LOOSE_BODY * max(sum(joint.type == "free" for joint in spec.joints) - 1, 0)
    possible = sum(
        count * (_most_contacts(*kinds) + _most_guards(*kinds))
        for kinds, count in census.pairings.items()
    )
    listed = sorted({*(census.listed or ()), *named})
    return Geometry(
        shapes=table(Shape, rows),
        pairs=_pair_table(rows, listed, named),
        sweep=census.listed is None,
        excluded=excluded,
        apart=np.zeros(0, np.int64),
        pairings=tuple(census.pairings),
        materials=table(Material, (material(geoms[row["geom"]]) for row in rows)),
        pair_materials=table(Material, map(material, [*map(named.get, listed), None])),
        max_contacts=spec.options.max_contacts or min(room, possible),
        vertices=hulls.vertices,
        edges=hulls.edges,
        faces=hulls.faces,
        corners=hulls.corners,
        seeds=hulls.seeds,
        grids=grids,
        heights=heights,
    )


_Row = dict[str, Any]
_Declared = dict[tuple[int, int], Pair]  # by the indices of the geoms or shapes, the lower first


def _check_surface(element: Geom | Pair) -> None:
    element.require_nonnegative("friction", "gap")
    if element.condim not in (None, 1, 3, 4, 6):
        raise element.error(f"condim must be 1, 3, 4 or 6, not {element.condim}")
    if not 0 <= (element.restitution or 0) <= 1:
        raise element.error(f"restitution must be from 0 to 1, not {element.restitution}")


def _declared_pairs(spec: Spec, geoms: list[Geom], warnings: list[str]) -> _Declared:
    indices = {geom.name: index for index, geom in enumerate(geoms) if geom.name}
    declared: _Declared = {}
    for pair in spec.pairs:
        pair.check()
        _check_surface(pair)
        for name in (pair.geom1, pair.geom2):
            if name not in indices:
                raise pair.error(unknown_name("geom", name, indices))
        low, high = sorted((indices[pair.geom1], indices[pair.geom2]))
        if low == high:
            raise pair.error(f"geom {pair.geom1!r} cannot collide with itself")
        if geoms[low].type == geoms[high].type == "plane":
            raise pair.error(f"{pair.geom1!r} and {pair.geom2!r} are planes, which cannot collide")
        if {geoms[low].type, geoms[high].type} <= {"plane", "hfield"}:
            raise pair.error("a height field cannot collide with a plane or with another")
        if declared.setdefault((low, high), pair) is not pair:
            warnings.append(
                f"{pair.label}: {pair.geom1!r} and {pair.geom2!r} are paired already; "
                "the first pair counts"
            )
    return declared


def _excluded_bodies(spec: Spec, placements: list[Placement]) -> np.ndarray:
    bodies = {body.name: body for body in spec.bodies if body.name}
    indices = {place.body: place.body_index for place in placements}
    keys = set()
    for exclude in spec.excludes:
        exclude.check()
        for name in (exclude.body1, exclude.body2):
            if name not in bodies:
                raise exclude.error(unknown_name("body", name, bodies))
        ends = bodies[exclude.body1], bodies[exclude.body2]
        if all(body in indices for body in ends):
            keys.add(pair_key(*sorted(indices[body] for body in ends)))
    return np.array(sorted(keys), np.int64)


def _filter_row(
    index: int,
    geom: Geom,
    place: Placement,
    link_parents: list[int],
    static: list[bool],
    filterparent: bool,
) -> _Row:
    """The fields of a shape that decide what it can meet."""
    parent = link_parents[place.link] if filterparent and place.link else 0
    return {
        "geom": index,
        "kind": _KIND[geom.type],
        "body": place.body_index,
        "link": place.link,
        "parent": parent or -1,
        "static": int(static[place.link]),
        "contype": geom.contype,
        "conaffinity": geom.conaffinity,
    }


class _Census(NamedTuple):
    met: set[int]  # the geoms that are in some pair
    pairings: dict[tuple[int, int], int]  # how many pairs there are of each two kinds
    listed: list[tuple[int, int]] | None  # the pairs of shapes, if they are few


def _census(rows: list[_Row], declared: _Declared, excluded: np.ndarray) -> _Census:
    shapes = table(Shape, rows)
    met, counts = np.zeros(len(rows), bool), np.zeros(KINDS**2, np.int64)
    listed: list[tuple[int, int]] = []
    for low, high in _pairs_in_blocks(shapes, declared, excluded):
        met[low] = met[high] = True
        a, b = shapes["kind"][low], shapes["kind"][high]
        counts += np.bincount(np.minimum(a, b) * KINDS + np.maximum(a, b), minlength=KINDS**2)
        if counts.sum() <= LISTED_PAIRS:
            listed += zip(low.tolist(), high.tolist(), strict=True)
    return _Census(
        set(shapes["geom"][met].tolist()),
        {divmod(code, KINDS): count for code, count in enumerate(counts.tolist()) if count},
        listed if counts.sum() <= LISTED_PAIRS else None,
    )


def _pairs_in_blocks(
    shapes: np.ndarray, declared: _Declared, excluded: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The indices of all shapes that can collide, some rows at a time to bound the memory."""
    names = "kind", "body", "link", "parent", "static", "contype", "conaffinity"
    b = SimpleNamespace(**{name: shapes[name].copy() for name in names})
    named = np.array(list(declared), np.int64).reshape(-1, 2)
    block = 128
    for start in range(0, len(shapes), block):
        a = SimpleNamespace(**{n: shapes[n][start : start + block, None] for n in names})
        allowed = may_collide(a, b) & ((a.kind > FIELD) | (b.kind > FIELD))
        if len(excluded):
            keys = pair_key(np.minimum(a.body, b.body), np.maximum(a.body, b.body))
            allowed &= ~np.isin(keys, excluded)
        here = named[named[:, 0] // block == start // block]
        allowed[here[:, 0] - start, here[:, 1]] = True
        low, high = np.nonzero(np.triu(allowed, start + 1))
        yield low + start, high


def _most_contacts(first: int, second: int) -> int:
    """How many points two shapes of these kinds can touch at."""
    if first == FIELD:
        return FIELD_POINTS
    if {first, second} & {SPHERE, ELLIPSOID}:
        return 1
    if CAPSULE in (first, second):
        return 2 if first == PLANE else 3
    return 8 if (first, second) == (PLANE, HULL) else 4


def _most_guards(first: int, second: int) -> int:
    """How many more they can have if one is thin and fast."""
    outline = OUTLINE_POINTS if {first, second} & {ELLIPSOID, HULL} else 0
    return outline + (FIELD_POINTS if first == FIELD else 1) * (second > SPHERE)


def _surface(geom: Geom) -> _Row:
    return {name: getattr(geom, name) for name in ("priority", *UNSET)}


def _numbers(X: pose.Pose) -> list[float]:
    return [*pose.matrix(X.quat).T.ravel(), *X.pos]


def _of_shapes(rows: list[_Row], declared: _Declared) -> _Declared:
    """Declared pairs by the indices of shapes, of which a mesh may have several."""
    shapes: dict[int, list[int]] = {}
    for index, row in enumerate(rows):
        shapes.setdefault(row["geom"], []).append(index)
    return {
        ends: pair
        for (low, high), pair in declared.items()
        for ends in itertools.product(shapes[low], shapes[high])
    }


def _widen_bounds(rows: list[_Row], named: _Declared) -> None:
    """Let the broad phase find what is within a margin and a gap."""
    for row in rows:
        row["skin"] = max(row["margin"], 0.0) + row["gap"]
    for (low, _), pair in named.items():
        own = max(rows[low]["margin"], 0.0) + rows[low]["gap"]
        reach = own + max(pair.margin or 0.0, 0.0) + (pair.gap or 0.0)
        rows[low]["skin"] = max(rows[low]["skin"], reach)


def _pair_table(rows: list[_Row], listed: list[tuple[int, int]], named: _Declared) -> np.ndarray:
    pairs = []
    for low, high in listed:
        first, second = sorted((low, high), key=lambda i: rows[i]["kind"])
        key = pair_key(rows[low]["number"], rows[high]["number"])
        row: _Row = {"key": key, "shape1": first, "shape2": second}
        for name, unset in UNSET.items():
            value = getattr(named.get((low, high)), name, None)
            row[name] = unset if value is None else value
        pairs.append(row)
    return table(ShapePair, pairs)
