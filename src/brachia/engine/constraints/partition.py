"""The islands of one world: the sets of trees that no row joins to any other."""

from __future__ import annotations

from brachia.engine.constraints.problem import Pair, Problem, Row
from brachia.kernel import Array, Record, formula, in_lane, kernel, span


class Tree(Record):
    """Consecutive dofs that hang from one joint to the world, and the lists of an island."""

    first_dof: int
    dofs: int
    leader: int  # for union-find
    next: int  # these three and the rows' `next` count from 1, and 0 ends a list
    first_tree: int
    first_row: int
    first_pair: int


class Island(Record):
    """The one that is being solved."""

    problem: Problem  # its linear system: the dofs, the pairs, and the joint rows' entries
    lane: int
    leader: int
    trees: Array[Tree]  # of the whole model
    tree_of: Array[int]  # each dof
    dof_pool: Array[int]


@kernel
def _leader(island: Island, dof: int) -> int:
    trees, t = island.trees, island.tree_of[dof]
    while trees[t].leader != t:
        trees[t].leader = trees[trees[t].leader].leader
        t = trees[t].leader
    return t


@formula
def is_present(row: Row, k: int) -> bool:
    """Whether world k has a row."""
    return in_lane(row, k).high > 0.0


@kernel
def _has_rows(p: Problem, pair: Pair, k: int) -> bool:
    found = False
    for row in span(p.body_rows, pair.first, pair.count):
        found |= is_present(row, k)
    return found


@kernel
def partition(p: Problem, island: Island, k: int) -> None:
    """List each island's trees, rows and pairs under its leader."""
    trees = island.trees
    for t in range(len(trees)):
        tree = trees[t]
        tree.leader, tree.first_tree, tree.first_row, tree.first_pair = t, 0, 0, 0
    if len(trees) > 1:
        for row in p.joint_rows:
            for entry in span(p.entries, row.first_other, row.others * is_present(row, k)):
                trees[_leader(island, entry.dof)].leader = _leader(island, row.dof)
        for pair in p.pairs:
            if pair.link1 and _has_rows(p, pair, k):
                trees[_leader(island, pair.dof2)].leader = _leader(island, pair.dof1)

    for t in range(len(trees) - 1, -1, -1):
        tree = trees[_leader(island, trees[t].first_dof)]
        trees[t].next, tree.first_tree = tree.first_tree, t + 1
    for i in range(len(p.joint_rows) - 1, -1, -1):
        row = p.joint_rows[i]
        if is_present(row, k):
            tree = trees[_leader(island, row.dof)]
            row.next, tree.first_row = tree.first_row, i + 1
    for i in range(len(p.pairs) - 1, -1, -1):
        pair = p.pairs[i]
        if _has_rows(p, pair, k):
            tree = trees[_leader(island, pair.dof2)]
            pair.next, tree.first_pair = tree.first_pair, i + 1
