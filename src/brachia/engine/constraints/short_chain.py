"""A Newton step of a short serial chain with no contact, whose rows only add to M's diagonal.

For the few joints of an arm, an LDLᵀ factorisation that is unrolled for their number takes under
half the time of `articulated`.
"""

from __future__ import annotations

import functools
import itertools

from brachia.engine.constraints.newton_step import balance
from brachia.engine.constraints.problem import Problem
from brachia.engine.dynamics.crba import compose_rigid
from brachia.engine.world import World
from brachia.kernel import Array, Real, Record, Stage, formula, stage
from brachia.kernel.vectors import dot

MOST_DOFS = 10
Triangle = list[list[Real]]  # the lower one of a symmetric matrix


class ShortChain(Record):
    """Scratch space."""

    world: World
    problem: Problem
    assembly: int  # for which M was found
    M: Array[Real]  # its lower triangle, row by row


@functools.cache
def solver(n: int) -> Stage:
    """The stage that sets the step of a chain of n dofs."""

    @formula
    def set_mass(s: ShortChain) -> None:
        for i, j in itertools.combinations_with_replacement(range(n), 2):
            dof = s.world.dofs[j]
            entry = dot(s.world.dofs[i].S, dof.momentum)
            s.M[_place(i, j)] = entry + dof.diagonal if i == j else entry

    @formula
    def set_step(s: ShortChain) -> None:
        p, dofs = s.problem, range(n)
        momenta = _momenta(s, [p.change[i] for i in dofs])
        H = [
            [*(s.M[_place(i, j)] for j in dofs[:i]), s.M[_place(i, i)] + p.diagonal[i]]
            for i in dofs
        ]
        step = _solution(H, [p.load[i] - momenta[i] for i in dofs])
        for i in dofs:
            p.step[i] = step[i]
        for i, added in enumerate(_momenta(s, step)):
            p.load[i] = momenta[i] + added

    def solve(s: ShortChain) -> None:
        if not s.problem.acts:
            return
        if s.assembly != s.problem.assembly:
            s.assembly = s.problem.assembly
            compose_rigid(s.world, s.world.dofs[0].link, s.world.dofs[n - 1].link)
            set_mass(s)
        set_step(s)
        if s.problem.balanced:
            balance(s.problem)

    solve.__name__ = solve.__qualname__ = f"solve_{n}"
    return stage(solve)


def _place(i: int, j: int) -> int:
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


def _momenta(s: ShortChain, x: list[Real]) -> list[Real]:
    """M x."""
    rows = ([s.M[_place(i, j)] * each for j, each in enumerate(x)] for i in range(len(x)))
    return [sum(rest, first) for first, *rest in rows]


def _solution(H: Triangle, b: list[Real]) -> list[Real]:
    """H⁻¹ b, from the tip of the chain inwards."""
    if not b:
        return []
    *coupling, pivot = H[-1]
    inverse = 1.0 / pivot
    ratios = [h * inverse for h in coupling]
    rest = _solution(
        [
            [h - c * r for h, r in zip(row, ratios, strict=False)]
            for row, c in zip(H, coupling, strict=False)
        ],
        [each - r * b[-1] for each, r in zip(b, ratios, strict=False)],
    )
    last = b[-1] * inverse
    for r, x in zip(ratios, rest, strict=True):
        last -= r * x
    return [*rest, last]
