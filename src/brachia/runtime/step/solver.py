"""The memory of Newton's method and of its linear solvers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachia.engine.constraints import (
    articulated,
    dense_step,
    islands,
    joint_space,
    loop_rows,
    low_rank,
    newton,
    newton_step,
    partition,
    projection,
    short_chain,
    smoothing,
    tiled_step,
    tiling,
)
from brachia.engine.constraints.problem import KINDS, Problem
from brachia.engine.constraints.warm_start import ROWS_PER_CLOSURE, ROWS_PER_LIMIT
from brachia.kernel import DUAL, LANES, Bound, Instance, Program, Stage, table
from brachia.kernel.deferred import growth, on_first_use
from brachia.model.model import Model
from brachia.model.tables import FREE
from brachia.runtime.step.island_matrix import island_matrix
from brachia.runtime.workspace import Workspace

_MOST_TREES = 6  # with more, some tree has a hard step so often that the others should not wait
_BY_DOF = ("change", "best_change", "diagonal", "load", "step")


def problem(model: Model, width: int, gearboxes: np.ndarray) -> Instance:
    """An empty one, with room for all rows but the contacts'."""
    rows, ties = model.tables, model.tables.couplings
    limits, frictions = rows.limits["count"], rows.dry_frictions["count"]
    entries = (
        ROWS_PER_LIMIT * limits.sum() + frictions.sum() + (ties["count1"] + ties["count2"]).sum()
    )
    p = _empty_problem(
        width,
        joint_rows=ROWS_PER_LIMIT * len(limits) + len(frictions) + len(ties) + len(gearboxes),
        dofs=model.nv,
        gears=len(gearboxes),
    )
    p.entries = entries + rows.transmissions["count"][gearboxes].sum()
    p.body_pool, p.pair_pool = ROWS_PER_CLOSURE * len(rows.closures), len(rows.closures)
    return p


def _empty_problem(width: int, joint_rows: int, dofs: int, gears: int) -> Instance:
    p = Instance(
        Problem,
        width,
        joint_pool=joint_rows,
        gears=gears,
        dofs=np.arange(dofs, dtype=np.int64),
        **dict.fromkeys(_BY_DOF, dofs),
    )
    p.body_growth, p.pair_growth = growth(p, "body_pool"), growth(p, "pair_pool")
    p.loop_growth = growth(p, "loop_pool")
    return p


def _add_newton_step(p: Instance, *linear_solve: Bound, before: Sequence[Bound] = ()) -> None:
    p.linearise = Program([projection.linearise(p)])
    p.newton_step = Program(
        [*before, newton_step.assemble(p), *linear_solve, newton_step.take_step(p)]
    )
    p.smooth = on_first_use(lambda: smoothing.smooth(p))
    if len(p.gears):
        p.linearise_gears = Program([projection.linearise_gears(p)])


def on_lanes(space: Workspace, p: Instance) -> Program:
    """Newton's method on the problem as it is assembled; nothing if all is left to islands."""
    if space.width == DUAL:
        return _with_derivatives(space, p)
    if not _solves_on_lanes(space):
        return Program([])
    listing = [] if _is_short_chain(space.model) else [loop_rows.list_loop_rows(p)]
    _add_newton_step(p, *listing, _articulated(space, p))
    p.balanced = FREE not in space.model.tables.links["kind"]  # on legs it would save no step
    return Program([newton.solve_block(p)])


def by_islands(space: Workspace, p: Instance, gearboxes: np.ndarray) -> Program:
    """Newton's method for one island of one world at a time. A batch may never need it."""
    if space.width == 1:
        return Program([_islands(space, p, gearboxes)])
    return on_first_use(lambda: _islands(space, p, gearboxes))


def slow_stages(space: Workspace) -> list[tuple[Stage, int]]:
    """Those of `on_lanes` and `by_islands` that take longest to compile, with their widths."""
    passes = [projection.linearise, newton_step.assemble, newton_step.take_step]
    if space.width == DUAL:
        return [(each, DUAL) for each in (dense_step.solve, *passes, newton.solve)]
    linear = [articulated.solve] * (not _is_short_chain(space.model))
    if space.width == 1:
        own = [(each, 1) for each in linear] * _articulates_first(space)
        tiled = [(each, LANES) for each in (*passes, newton.solve)]
        return [*own, (tiled_step.solve, 1), *tiled, (islands.solve_islands, 1)]
    stages = *linear, *passes, newton.solve_block
    return [(each, LANES) for each in stages] * _solves_on_lanes(space)


def _solves_on_lanes(space: Workspace) -> bool:
    few = len(_roots(space.model)) <= _MOST_TREES
    return space.width == LANES and few and not space.world.coupled


def _articulates_first(space: Workspace) -> bool:
    """Whether a run of one world is likely to need the articulated-body algorithm."""
    rows = space.model.tables
    return not (space.world.coupled or len(rows.couplings) > loop_rows.MOST or len(rows.closures))


def _is_short_chain(model: Model) -> bool:
    has_pairs = (model.geometry and model.geometry.pairings) or len(model.tables.closures)
    is_chain = (model.tables.dofs["depth"] == np.arange(model.nv)).all()
    rows = model.tables
    counts = rows.limits["count"], rows.dry_frictions["count"], rows.transmissions["count"]
    joins = has_pairs or len(rows.couplings) or np.concatenate(counts).max(initial=0) > 1
    return is_chain and model.nv <= short_chain.MOST_DOFS and not joins


def _articulated(space: Workspace, p: Instance) -> Bound:
    dofs = space.model.tables.dofs
    if _is_short_chain(space.model):
        size = len(dofs) * (len(dofs) + 1) // 2
        scratch = space.record(short_chain.ShortChain, world=space.world, problem=p, M=size)
        return short_chain.solver(len(dofs))(scratch)
    parent, own = dofs["parent"], np.arange(len(dofs))
    children = np.bincount(parent[parent >= 0], minlength=len(dofs))
    tree, chain = np.cumsum(parent < 0), np.cumsum((parent < 0) | (parent != own - 1))
    _, level = np.unique(tree * len(dofs) + dofs["depth"], return_inverse=True)
    pivots = table(articulated.Pivot, [{}] * len(dofs))
    pivots["chain"], pivots["next_chain"] = chain, chain[np.where(parent < 0, own, parent)]
    pivots["level"], pivots["is_leaf"] = np.bincount(level)[level], children == 0
    pivots["branches"] = (children > 1) | (dofs["depth"] == 5)
    scratch = space.record(
        articulated.Articulated,
        world=space.world,
        problem=p,
        pivots=pivots,
        order=np.lexsort((-dofs["depth"], tree)).astype(np.int64),
        matrices=(articulated.RIGHT + 1) * 6 * (chain[-1] + 1),
        equations=(articulated.RIGHT + 1) * 2 * len(dofs),
    )
    scratch.low_rank = on_first_use(lambda: _low_rank(space, scratch))
    return articulated.solve(scratch)


def _low_rank(space: Workspace, scratch: Instance) -> Bound:
    own = space.record(low_rank.LowRank, articulated=scratch)
    own.growth = growth(own, "memory")
    return low_rank.add_loop_rows(own)


def _with_derivatives(space: Workspace, p: Instance) -> Program:
    mass_matrix = space.mass_matrix(couplings=space.takes_couplings, measured=True)
    scratch = space.record(
        dense_step.DenseStep,
        world=space.world,
        problem=p,
        mass_matrix=Program(mass_matrix),
        sparse=len(space.sparse()),
        **dict.fromkeys("MH", space.model.nv**2),
    )
    _add_newton_step(p, dense_step.solve(scratch))
    return Program([newton.solve(p), newton.differentiate(p)])


def _islands(space: Workspace, p: Instance, gearboxes: np.ndarray) -> Bound:
    model, roots = space.model, _roots(space.model)
    sizes = np.diff(roots, append=model.nv)
    trees = ({"first_dof": first, "dofs": size} for first, size in zip(roots, sizes, strict=True))
    island = Instance(
        partition.Island,
        1,
        problem=problem(model, 1, gearboxes),
        trees=table(partition.Tree, trees),
        tree_of=np.repeat(np.arange(len(roots), dtype=np.int64), sizes),
        dof_pool=model.nv,
    )
    solo, t = space if space.width == 1 else Workspace(model, 1), _tiling(island)
    t.can_articulate = not space.world.coupled
    t.joint_space = on_first_use(lambda: joint_space.solve(island_matrix(space, p, island)))
    if _articulates_first(space) and space.width == 1:
        t.articulated = Program([_articulated(solo, island.problem)])
    else:
        t.articulated = on_first_use(lambda: _articulated(solo, island.problem))
    _add_newton_step(t.tiles, tiled_step.solve(t), before=[tiled_step.compare_modes(t.tiles)])
    group = space.record(islands.Islands, world=space.world, problem=p, solo=solo.world, tiling=t)
    group.newton = Program([newton.solve(t.tiles)])
    return islands.solve_islands(group)


def _tiling(island: Instance) -> Instance:
    """Room for its rows on joints, of which each kind may leave a tile partly empty."""
    own = island.problem
    rows, dofs = len(own.joint_pool) // LANES + KINDS, -(-len(own.change) // LANES)
    tiles = _empty_problem(LANES, rows, rows + dofs, gears=rows * bool(len(own.gears)))
    tiles.joint_pool["dof"] = tiles.joint_pool["gear"] = np.arange(rows)
    tiles.joint_pool["coefficient"], tiles.solving, own.acts = 1.0, 1.0, True
    for name in _BY_DOF:
        setattr(own, name, getattr(tiles, name)[rows:].reshape(-1))
    t = Instance(tiling.Tiling, 1, island=island, tiles=tiles, dof_pool=rows + dofs)
    t.source_growth = growth(t, "sources")
    return t


def _roots(model: Model) -> np.ndarray:
    return np.flatnonzero(model.tables.dofs["parent"] < 0)
