"""One island's rows, side by side on the lanes.

Newton's method works on them as it does on a block of worlds, with a tile of rows in place of each
row. A tile of rows between links is a pair of its own, and a tile of rows on joints has a dof of
its own, which stands for their J dq. Only the linear solve, `tiled_step`, knows better.
"""

from __future__ import annotations

from brachia.engine.constraints.partition import Island, Tree, is_present
from brachia.engine.constraints.problem import (
    GEARED,
    BodyRow,
    Gear,
    JointRow,
    Pair,
    Problem,
    Row,
)
from brachia.kernel import (
    LANES,
    Array,
    Calls,
    Record,
    Wide,
    formula,
    in_lane,
    kernel,
    lane,
    select,
    span,
    take_lane,
)
from brachia.kernel.deferred import Growth, reserve
from brachia.kernel.records import field_types
from brachia.kernel.spatial import REST
from brachia.kernel.tiles import (
    tile_of,
)


class Source(Record):
    """Where a lane of the rows between links has come from."""

    row: int  # of the block; -1 for padding
    pair: int
    own_pair: int  # of the island


class Tiling(Record):
    """The tiles' `change`, `diagonal`, `load` and `step` end with the island's own."""

    island: Island
    tiles: Wide[Problem]
    dof_pool: Array[int]
    sources: Array[Source]
    source_growth: Growth

    joint_space: Calls
    articulated: Calls
    can_articulate: bool
    is_tree: bool  # and the island is a single tree


@kernel
def take(t: Tiling, p: Problem, k: int) -> None:
    """Make the tiles and the linear system of world k's present island."""
    tiles, leader = t.tiles, t.island.trees[t.island.leader]
    tiles.guessed, tiles.tolerance = lane(p.guessed, k), lane(p.tolerance, k)
    tiles.iterations, tiles.taken = p.iterations, lane(p.taken, k)
    tiles.frictional, tiles.off_centre = p.frictional, p.off_centre
    _take_joint_rows(t, p, leader, k)
    _take_dofs(t, p, leader, k)
    _take_body_rows(t, p, leader, k)
    own = t.island.problem
    t.is_tree = t.can_articulate and len(own.dofs) == leader.dofs
    own.balanced = t.is_tree and len(own.pairs) == 0  # with contacts it would save no step
    for row in span(own.joint_rows, 0, len(own.joint_rows) if own.balanced else 0):
        own.balanced = own.balanced and not row.others
    tiles.balanced, tiles.factored = own.balanced, False


@formula
def _rounded_up(count: int) -> int:
    return LANES * tile_of(count + (LANES - 1))


@kernel
def _take_joint_rows(t: Tiling, p: Problem, leader: Tree, k: int) -> None:
    """Each kind starts a new tile. A row's `slot` is its lane, and its `next` its source."""
    own, tiles, count, slot, kind, at = t.island.problem, t.tiles, 0, 0, -1, leader.first_row
    while at:
        row = p.joint_rows[at - 1]
        slot, kind = slot if row.kind == kind else _rounded_up(slot), row.kind
        n = tile_of(slot)
        if slot == LANES * n:
            _pad(tiles.joint_pool[n], row, k)
            t.dof_pool[n] = n
            if kind == GEARED:
                _pad_gear(tiles.gears[n], p.gears[row.gear], k)
        _take_joint_row(tiles.joint_pool[n], slot - LANES * n, row, k, own.joint_pool[count])
        if kind == GEARED:
            _take_gear(tiles.gears[n], slot - LANES * n, p.gears[row.gear], k)
        for i in range(row.first_other, row.first_other + row.others):
            own.entries[i].dof = p.entries[i].dof
            take_lane(own.entries[i], p.entries[i], k)
        own.joint_pool[count].slot, own.joint_pool[count].next = slot, at - 1
        count, slot, at = count + 1, slot + 1, row.next
    own.joint_rows = span(own.joint_pool, 0, count)
    tiles.joint_rows = span(tiles.joint_pool, 0, tile_of(slot + (LANES - 1)))


@kernel
def _take_dofs(t: Tiling, p: Problem, leader: Tree, k: int) -> None:
    island, own, tiles = t.island, t.island.problem, t.tiles
    count, used, last, at = 0, len(tiles.joint_rows), -1, leader.first_tree
    while at:
        tree = island.trees[at - 1]
        end = tree.first_dof + tree.dofs
        for i in range(tree.first_dof, end):
            island.dof_pool[count], own.change[i], count = i, lane(p.change[i], k), count + 1
        for n in range(max(tile_of(tree.first_dof), last + 1), tile_of(end - 1) + 1):
            t.dof_pool[used], used, last = len(tiles.joint_pool) + n, used + 1, n
        at = tree.next
    own.dofs, tiles.dofs = span(island.dof_pool, 0, count), span(t.dof_pool, 0, used)


@kernel
def _take_body_rows(t: Tiling, p: Problem, leader: Tree, k: int) -> None:
    """First the contacts that are likely to act, so that the tiles of the others cost little.

    The island's own pairs have no rows, and their `first` is their source.
    """
    own, tiles, count, at = t.island.problem, t.tiles, 0, leader.first_pair
    most = tile_of(len(p.body_rows)) + 2
    reserve(own.pair_pool, len(p.pairs), own.pair_growth)
    reserve(tiles.pair_pool, most, tiles.pair_growth)
    reserve(tiles.body_pool, most, tiles.body_growth)
    reserve(t.sources, LANES * most, t.source_growth)
    while at:
        _take_pair(own.pair_pool[count], p.pairs[at - 1], k)
        own.pair_pool[count].first, count, at = at - 1, count + 1, p.pairs[at - 1].next
    own.pairs, slot = span(own.pair_pool, 0, count), 0
    for rank in range(3):
        slot = _rounded_up(slot) if rank == 2 else slot
        for m in range(count):
            pair = p.pairs[own.pairs[m].first]
            for i in range(pair.first, pair.first + pair.count):
                if is_present(p.body_rows[i], k) and _rank(pair, p.body_rows[i], k) == rank:
                    _place(t, slot, p, i, m, k)
                    slot += 1
    count = tile_of(slot + (LANES - 1))
    tiles.pairs, tiles.body_rows = span(tiles.pair_pool, 0, count), span(tiles.body_pool, 0, count)


@formula
def _rank(pair: Pair, row: BodyRow, k: int) -> int:
    """0 for a contact that bears a load or is closing, 1 for another, and 2 for a closure's row."""
    likely = (in_lane(row, k).impulse > 0.0) | (in_lane(row, k).free < 0.0)
    return select(pair.frictional != 0, select(likely, 0, 1), 2)


@kernel
def _place(t: Tiling, slot: int, p: Problem, i: int, own_pair: int, k: int) -> None:
    n, index = tile_of(slot), t.island.problem.pairs[own_pair].first
    tile, tile_pair, row, pair = (
        t.tiles.body_pool[n],
        t.tiles.pair_pool[n],
        p.body_rows[i],
        p.pairs[index],
    )
    if slot == LANES * n:
        _pad_body_row(tile, tile_pair, row, pair, k)
        tile_pair.first, tile_pair.count, tile_pair.frictional = n, 1, pair.frictional
        for source in span(t.sources, slot, LANES):
            source.row, source.own_pair = -1, own_pair
    _take_body_row(tile, tile_pair, slot - LANES * n, row, pair, k)
    source = t.sources[slot]
    source.row, source.pair, source.own_pair = i, index, own_pair


@kernel
def give(t: Tiling, p: Problem, k: int) -> None:
    """Hand the island's solution back to world k."""
    own, tiles = t.island.problem, t.tiles
    for i in own.dofs:
        _give_change(p, k, own, i)
    for row in own.joint_rows:
        n = tile_of(row.slot)
        _give_row(p.joint_rows[row.next], k, tiles.joint_rows[n], row.slot - LANES * n)
    for n in range(len(tiles.pairs)):
        for m in range(LANES):
            source = t.sources[LANES * n + m]
            if source.row >= 0:
                _give_body_row(p.body_rows[source.row], p.pairs[source.pair], k, tiles, n, m)


_ITERATE = ("impulse", "velocity")
_MASSES = ("mass", "inverse_mass", "compliance")
_MOTION = ("low", "high", "free", *_ITERATE)
_GEOMETRY = ("wrench", "lever", "mu", "friction_mass", "inverse_friction_mass")


def _copy(target: object, source: object, *fields: str) -> None:
    for name, value in [(name, getattr(source, name)) for name in fields]:
        setattr(target, name, value)


@formula
def _pad(tile: Row, row: Row, k: int) -> None:
    """Fill a tile with absent rows of the kind of its first."""
    _copy(tile, in_lane(row, k), "kind", *_MASSES)
    for name in _MOTION:
        setattr(tile, name, 0.0)


@formula
def _pad_gear(tile: Gear, gear: Gear, k: int) -> None:
    _copy(tile, in_lane(gear, k), *field_types(Gear, 1))


@formula
def _pad_body_row(tile: BodyRow, tile_pair: Pair, row: BodyRow, pair: Pair, k: int) -> None:
    _pad(tile, row, k)
    _copy(tile, in_lane(row, k), *_GEOMETRY)
    tile.friction = tile_pair.free = tile_pair.twist = REST


@formula
def _take_joint_row(tile: JointRow, m: int, row: JointRow, k: int, own: JointRow) -> None:
    _copy(in_lane(tile, m), in_lane(row, k), *_MASSES, *_MOTION)
    _copy(own, in_lane(row, k), "dof", "coefficient", "first_other", "others")


@formula
def _take_gear(tile: Gear, m: int, gear: Gear, k: int) -> None:
    _copy(in_lane(tile, m), in_lane(gear, k), *field_types(Gear, 1))


@formula
def _take_pair(own: Pair, pair: Pair, k: int) -> None:
    _copy(own, in_lane(pair, k), "link1", "link2", "dof1", "dof2", "shift")


@formula
def _take_body_row(
    tile: BodyRow, tile_pair: Pair, m: int, row: BodyRow, pair: Pair, k: int
) -> None:
    _copy(in_lane(tile, m), in_lane(row, k), *_MASSES, *_MOTION, *_GEOMETRY, "friction")
    _copy(in_lane(tile_pair, m), in_lane(pair, k), "free", "twist")


@formula
def _give_change(p: Problem, k: int, own: Problem, i: int) -> None:
    in_lane(p.change, k)[i] = own.change[i]


@formula
def _give_row(row: Row, k: int, tile: Row, m: int) -> None:
    _copy(in_lane(row, k), in_lane(tile, m), *_ITERATE)
    in_lane(row, k).moved = 0.0


@formula
def _give_body_row(row: BodyRow, pair: Pair, k: int, tiles: Problem, n: int, m: int) -> None:
    _give_row(row, k, tiles.body_rows[n], m)
    in_lane(row, k).friction = in_lane(tiles.body_rows[n], m).friction
    in_lane(pair, k).twist = in_lane(tiles.pairs[n], m).twist
