"""The broad phase: the pairs of shapes whose bounding boxes meet, each grown by its `travel`.

A small model lists its pairs. A large one sorts its boxes along one axis and sweeps over them.
"""

from __future__ import annotations

import math
from typing import Any

from brachia.engine.collision.pairs import SKIN
from brachia.engine.collision.records import Bounds, Candidate, Collider, Overlap
from brachia.kernel import Array, formula, kernel, run_all, select, span, stage
from brachia.kernel.deferred import reserve
from brachia.kernel.functions import maximum, minimum
from brachia.kernel.vectors import ZERO, Vec3, dot, scaled
from brachia.model.geometry import FIELD, PLANE, Shape, may_collide, pair_key


@stage
def find_candidates(collider: Collider) -> None:
    """List the candidates by ascending key, all of them due. Those that stay keep their memory."""
    for i in range(len(collider.shapes)):
        _set_bounds(collider.bounds[i], collider.shapes[i])
    collider.overlap_count = 0
    for index in range(len(collider.pairs) - 1):
        pair = collider.pairs[index]
        if _may_meet(collider, pair.shape1, pair.shape2):
            _note(collider, pair.key, index)
    run_all(collider.sweep)

    reserve(collider.former, collider.candidate_count, collider.former_growth)
    former, count, at = (
        span(collider.former, 0, collider.candidate_count),
        collider.overlap_count,
        0,
    )
    for n in range(len(former)):
        old = collider.candidates[n]
        former[n].key, former[n].clearance, former[n].axis = old.key, old.clearance, old.axis
    reserve(collider.candidates, count, collider.candidate_growth)
    reserve(collider.due, count, collider.due_growth)
    collider.candidate_count = collider.due_count = count
    for n in range(count):
        candidate, collider.due[n] = collider.candidates[n], n
        _describe(collider, candidate, collider.overlaps[n])
        while at < len(former) and former[at].key < candidate.key:
            at += 1
        if at < len(former) and former[at].key == candidate.key:
            candidate.clearance, candidate.axis = former[at].clearance, former[at].axis


@kernel
def _describe(collider: Collider, candidate: Candidate, overlap: Overlap) -> None:
    if overlap.index >= 0:
        pair, candidate.settings = collider.pairs[overlap.index], overlap.index
        one, two = pair.shape1, pair.shape2
    else:
        one, two = divmod(-1 - overlap.index, len(collider.shapes))
        candidate.settings = len(collider.pairs) - 1
    candidate.key, candidate.shape1, candidate.shape2 = overlap.rank, one, two
    a, b, pair = collider.shapes[one], collider.shapes[two], collider.pairs[candidate.settings]
    candidate.link1, candidate.link2 = a.link, b.link
    candidate.margin = a.margin + b.margin if math.isnan(pair.margin) else pair.margin
    candidate.reach = max(candidate.margin + (a.gap + b.gap if pair.gap < 0.0 else pair.gap), 0.0)
    candidate.safe_travel = (b if a.kind <= FIELD or b.extent <= a.extent else a).safe_travel
    candidate.clearance, candidate.axis, candidate.top1, candidate.top2 = -math.inf, ZERO, -1, -1


@kernel
def _may_meet(collider: Collider, one: int, two: int) -> bool:
    """False for a position that is NaN."""
    if collider.shapes[one].kind == PLANE:
        return _reaches_plane(collider.shapes[one], collider.bounds[two])
    return _overlap(collider.bounds[one], collider.bounds[two])


@formula
def _reaches_plane(plane: Shape, box: Bounds) -> bool:
    up = plane.X_WG.R.z
    lowest = up.map(lambda n, low, high: select(n > 0.0, low, high), box.low, box.high)
    return dot(lowest - plane.X_WG.p, up) <= plane.travel + plane.skin


@kernel
def _note(collider: Collider, key: int, index: int) -> None:
    reserve(collider.overlaps, collider.overlap_count + 1, collider.overlap_growth)
    overlap = collider.overlaps[collider.overlap_count]
    overlap.rank, overlap.index, collider.overlap_count = key, index, collider.overlap_count + 1


@stage
def sweep(collider: Collider) -> None:
    """Add the overlaps of all pairs that are not listed, then order the whole by key."""
    order = collider.along_axis
    for plane in collider.planes:
        for start in order:
            if _may_meet(collider, plane, start.index):
                _consider(collider, plane, start.index)

    _choose_axis(collider)
    _sort(order)
    for k in range(len(order)):
        bounds = collider.bounds[order[k].index]
        end = _component(bounds.high, collider.axis)
        for later in span(order, k + 1, len(order) - k - 1):
            if not later.rank <= end:
                break
            if _overlap(bounds, collider.bounds[later.index]):
                _consider(collider, order[k].index, later.index)
    _sort(span(collider.overlaps, 0, collider.overlap_count))


@kernel
def _choose_axis(collider: Collider) -> None:
    """The one along which the boxes are most spread out."""
    total, squares = ZERO, ZERO
    for start in collider.along_axis:
        centre = collider.bounds[start.index].low
        total += centre
        squares += scaled(centre, centre)
    spread = squares * len(collider.along_axis) - scaled(total, total)
    for axis in range(3):  # a change of axis spoils the last step's order, so it must pay
        if _component(spread, axis) > 1.5 * _component(spread, collider.axis):
            collider.axis = axis
    for start in collider.along_axis:
        low = _component(collider.bounds[start.index].low, collider.axis)
        start.rank = select(math.isnan(low), math.inf, low)


@formula
def _set_bounds(bounds: Bounds, shape: Shape) -> None:
    centre, around = shape.X_WG @ shape.centre, shape.radius + shape.travel + shape.skin + SKIN
    half = shape.X_WG.R.map(abs) @ shape.half + Vec3(around, around, around)
    bounds.low, bounds.high = centre - half, centre + half


@formula
def _component(v: Vec3, axis: int) -> float:
    return select(axis == 0, v.x, select(axis == 1, v.y, v.z))


@formula
def _overlap(a: Bounds, b: Bounds) -> bool:
    shared = a.high.map(minimum, b.high) - a.low.map(maximum, b.low)
    return (shared.x >= 0.0) & (shared.y >= 0.0) & (shared.z >= 0.0)


@kernel(inline=False)
def _consider(collider: Collider, i: int, j: int) -> None:
    """Note two shapes, unless they are filtered out or are a listed pair."""
    low, high = min(i, j), max(i, j)
    a, b = collider.shapes[low], collider.shapes[high]
    key = pair_key(a.number, b.number)
    if (
        may_collide(a, b)
        and not _contains(collider.excluded, pair_key(min(a.body, b.body), max(a.body, b.body)))
        and not _contains(collider.unswept, key)
    ):
        one, two = (low, high) if a.kind <= b.kind else (high, low)
        _note(collider, key, -1 - (one * len(collider.shapes) + two))


@kernel
def _contains(ascending: Array[int], key: int) -> bool:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low < len(ascending) and ascending[low] == key


@kernel
def _sort(items: Array[Any]) -> None:
    """Shell's sort, by rank. It needs no memory and is quick on what is nearly in order."""
    gap = 1
    while 9 * gap < len(items):
        gap = 3 * gap + 1
    while gap > 0:
        for k in range(gap, len(items)):
            rank, index, place = items[k].rank, items[k].index, k
            while place >= gap and items[place - gap].rank > rank:
                earlier = items[place - gap]
                items[place].rank, items[place].index = earlier.rank, earlier.index
                place -= gap
            items[place].rank, items[place].index = rank, index
        gap //= 3
