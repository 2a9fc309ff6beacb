"""The memory of `joint_space`: which dofs share a block, and where M lies in the squares."""

from __future__ import annotations

import functools
import operator

import numpy as np

from brachia.engine.constraints import joint_space
from brachia.engine.constraints.block_lu import SIDE, STRIDE, TILES, block_matrix
from brachia.kernel import LANES, Instance, Program, reals, table
from brachia.kernel.deferred import growth
from brachia.model.model import Model
from brachia.runtime.workspace import Workspace

_BLOCK_COST = 2  # that of one more block, in crossings of a block by a limb


def island_matrix(space: Workspace, p: Instance, island: Instance) -> Instance:
    """That of any island of a problem."""
    model, roots = space.model, island.trees["first_dof"]
    starts = block_starts(model)
    block = np.searchsorted(starts, np.arange(model.nv), "right") - 1
    within, firsts = np.arange(model.nv) - starts[block], block[roots]

    rows, columns = _sparse_pattern(model)
    i, j = np.r_[rows, columns], np.r_[columns, rows]
    found, square = np.unique(block[i] * len(starts) + block[j], return_inverse=True)
    row, column = np.divmod(found, len(starts))
    below, above = np.split((square * SIDE + within[j]) * STRIDE + within[i], 2)
    mass = reals(len(found) * SIDE * TILES, LANES)
    mass.reshape(-1, SIDE, STRIDE)[row == column] = np.eye(SIDE, STRIDE)  # for the padding

    s = Instance(
        joint_space.JointSpace,
        1,
        island=island,
        trees=table(joint_space.TreeSquares, [{}] * len(roots)),
        mass_squares=len(found),
        mass_pool=len(found),
        mass=mass,
        place_in_tree=(STRIDE * (block - firsts[island.tree_of]) + within).astype(np.int64),
        place=model.nv,
        H=block_matrix(len(starts)),
        **dict.fromkeys(("x", "change", "diagonal"), TILES * len(starts)),
    )
    s.trees["blocks"] = np.diff(firsts, append=len(starts))
    s.trees["first_square"] = np.searchsorted(row, firsts)
    s.trees["squares"] = np.diff(s.trees["first_square"], append=len(found))
    first = np.repeat(firsts, s.trees["squares"])
    s.mass_squares["row"], s.mass_squares["column"] = row - first, column - first
    s.mass_squares["source"] = np.arange(len(found))
    s.column_growth, s.block_growth = growth(s, "columns"), growth(s, "blocks")
    s.start_growth = growth(s, "starts")
    analysis = space.record(
        joint_space.Analysis,
        world=space.world,
        problem=p,
        matrix=s,
        mass_matrix=Program(space.mass_matrix(couplings=space.takes_couplings, measured=True)),
        mass=len(rows),
        below=below.astype(np.int64),
        above=above.astype(np.int64),
    )
    s.analyse = Program([joint_space.analyse(analysis)])
    return s


def block_starts(model: Model) -> np.ndarray:
    """Cut each tree into runs of dofs, so that the paths to its leaves cross few of them.

    A contact costs the square of that number. The cuts come from dynamic programming.
    """
    parents = model.tables.dofs["parent"].tolist()
    leaves = [0] * model.nv  # beyond each dof, as bits
    for i in reversed(range(model.nv)):
        leaves[i] = leaves[i] or 1 << i
        if parents[i] >= 0:
            leaves[parents[i]] |= leaves[i]
    best = [(0, 0)]  # for the dofs before each: their least cost, and the start of their last block
    for end in range(1, model.nv + 1):
        options = []
        for start in range(end - 1, max(end - SIDE, 0) - 1, -1):
            crossings = functools.reduce(operator.or_, leaves[start:end]).bit_count()
            options.append((best[start][0] + _BLOCK_COST + crossings, start))
            if parents[start] < 0:
                break
        best.append(min(options))
    starts = [best[-1][1]]
    while starts[-1]:
        starts.append(best[starts[-1]][1])
    return np.array(starts[::-1])


def _sparse_pattern(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each number of `World.sparse`."""
    dofs = model.tables.dofs
    rows = np.repeat(np.arange(model.nv), dofs["depth"] + 1)
    columns, own = np.empty_like(rows), np.arange(model.nv)
    ancestors = own
    for height in range(dofs["depth"].max() + 1):
        columns[dofs["row"][own] + height] = ancestors
        more = dofs["parent"][ancestors] >= 0
        own, ancestors = own[more], dofs["parent"][ancestors[more]]
    return rows, columns
