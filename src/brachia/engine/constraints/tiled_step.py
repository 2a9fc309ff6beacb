"""The linear solve of a `tiling`: it sums the lanes into the island's true pairs and dofs, has
`articulated` or `joint_space` solve those, and hands their motion back."""

from __future__ import annotations

import functools
import math
import operator

from brachia.engine.constraints import loop_rows
from brachia.engine.constraints.problem import (
    BodyRow,
    Pair,
    Problem,
    Row,
    along,
    push,
)
from brachia.engine.constraints.projection import is_loaded
from brachia.engine.constraints.tiling import Tiling
from brachia.kernel import (
    LANES,
    Array,
    Real,
    any_lane,
    formula,
    kernel,
    lane,
    run_all,
    select,
    span,
    stage,
)
from brachia.kernel.spatial import REST, Mat6, Spatial
from brachia.kernel.tiles import (
    Tile,
    fields_in_tiles,
    item,
    numbers,
    side_by_side,
    transposed,
)

# The numbers of a pair from its stiffness to its load are summed in tiles; the last reaches beyond.
_FIRST_OF_LOAD, _SUMMED = Mat6.size // LANES, -(-(Mat6.size + Spatial.size) // LANES)


@stage
def solve(t: Tiling) -> None:
    """The linear solve of the tiles: set their step, and add its twists to their pairs'."""
    own, tiles = t.island.problem, t.tiles
    if not tiles.acts:
        tiles.factored = False
        return
    own.guessed, own.keeps_factor = lane(tiles.guessed, 0), tiles.keeps_factor
    own.loop_rows = span(own.loop_pool, 0, 0)
    _sum_joint_rows(t)
    joins_links = _sum_pairs(t)
    tiles.factored = own.keeps_factor or not t.is_tree
    if joins_links and not tiles.factored:
        tiles.factored = _list_loop_rows(t)
    tiles.factored = tiles.factored or len(own.loop_rows) > loop_rows.MOST
    run_all(t.joint_space if tiles.factored else t.articulated)
    steps = numbers(tiles.step, LANES * len(tiles.joint_rows))
    for row in own.joint_rows:
        steps[row.slot] = along(own, row, own.step)
    for row in span(own.joint_rows, 0, len(own.joint_rows) if own.balanced else 0):
        item(tiles.joint_rows, row.slot).load = row.load
    for n in range(len(tiles.pairs)):
        tiles.pairs[n].d_twist += _twists(t, n)


@stage
def compare_modes(tiles: Problem) -> None:
    """A factor stands if every row is as stiff as in the last solve, and no contact slides."""
    changed = tiles.merit < 0.0
    for row in tiles.joint_rows:
        changed |= _note_stiffness(row, row.stiffness)
    for pair in tiles.pairs:
        each = tiles.body_rows[pair.first]
        slides = (each.coupling != 0.0) & (pair.frictional != 0) & (each.acts != 0)
        changed |= _note_stiffness(each, select(slides, math.nan, each.stiffness))
    tiles.keeps_factor = tiles.factored and tiles.band == 0.0 and not any_lane(changed)


@formula
def _note_stiffness(row: Row, stiffness: Real) -> bool:
    before, row.last_stiffness = row.last_stiffness, stiffness
    return before != stiffness


@kernel
def _sum_joint_rows(t: Tiling) -> None:
    own, count = t.island.problem, LANES * len(t.tiles.joint_rows)
    loads, stiffnesses = numbers(t.tiles.load, count), numbers(t.tiles.diagonal, count)
    load, diagonal = own.load, own.diagonal
    for i in range(len(own.joint_rows)):
        row = own.joint_rows[i]
        dof, J, force, stiffness = row.dof, row.coefficient, loads[row.slot], stiffnesses[row.slot]
        row.load, row.stiffness = force, stiffness
        if row.others and stiffness != 0.0:
            loop_rows.append(own, -1, i, REST, stiffness, force)
        elif row.others:
            push(own, row, force, load)
        else:
            load[dof], diagonal[dof] = load[dof] + J * force, diagonal[dof] + stiffness * J * J


@kernel
def _sum_pairs(t: Tiling) -> bool:
    """Returns whether any acts between two moving links."""
    own, joined = t.island.problem, False
    first = _FIRST_OF_LOAD if own.keeps_factor else 0
    for pair in own.pairs:
        pair.acts, sums = False, _sums(pair)
        for i in range(first, _SUMMED):
            sums[i] = 0.0
    for n in range(len(t.tiles.pairs)):
        if t.tiles.pairs[n].acts:
            pairs, shares = _pairs_of(t, n), _shares(t.tiles.pairs[n])
            joined |= _note_loaded(pairs, t.tiles.body_rows[n])
            for i in range(first, _SUMMED):
                _add_shares(pairs, shares, i)
    for pair in own.pairs:
        pair.d_twist = REST
    return joined


@kernel
def _list_loop_rows(t: Tiling) -> bool:
    """Those between links. Returns whether they are beyond `low_rank`."""
    own, tiles = t.island.problem, t.tiles
    for n in range(len(tiles.pairs)):
        pair, tile = tiles.pairs[n], tiles.body_rows[n]
        if not pair.acts:
            continue
        rubs, load = (
            select(loop_rows.rubs(tiles, pair, tile), 1.0, 0.0),
            loop_rows.load_of(pair, tile),
        )
        for m in range(LANES):
            index, stiffness = t.sources[LANES * n + m].own_pair, lane(tile.stiffness, m)
            if own.pairs[index].link1 == 0:
                continue
            if lane(rubs, m) != 0.0 or len(own.loop_rows) > loop_rows.MOST:
                return True
            if stiffness != 0.0:
                loop_rows.append(own, index, 0, lane(tile.wrench, m), stiffness, lane(load, m))
    return False


@formula
def _pairs_of(t: Tiling, n: int) -> tuple[Pair, ...]:
    """The island's pair of each lane of a tile."""
    return tuple(t.island.problem.pairs[t.sources[LANES * n + m].own_pair] for m in range(LANES))


@formula
def _sums(pair: Pair) -> Array[Tile]:
    return fields_in_tiles(pair, "stiffness", _SUMMED)


@formula
def _shares(tile: Pair) -> Array[Tile]:
    return fields_in_tiles(tile, "stiffness", _SUMMED * LANES)


@formula
def _note_loaded(pairs: tuple[Pair, ...], tile: BodyRow) -> bool:
    loaded, joined = select(is_loaded(tile), 1.0, 0.0), []
    for m, pair in enumerate(pairs):
        pair.acts |= lane(loaded, m) != 0.0
        joined.append((lane(loaded, m) != 0.0) & (pair.link1 != 0))
    return functools.reduce(operator.or_, joined)


@formula
def _add_shares(pairs: tuple[Pair, ...], shares: Array[Tile], i: int) -> None:
    columns = transposed(shares[LANES * i + m] for m in range(LANES))
    for pair, share in zip(pairs, columns, strict=True):
        _sums(pair)[i] += share


@formula
def _twists(t: Tiling, n: int) -> Spatial:
    """For each lane of a tile, the solved twist of its pair."""
    return side_by_side([pair.d_twist for pair in _pairs_of(t, n)])
