"""One velocity-level impulse solver for contacts, limits, dry friction and equalities.

It runs between a step's velocity and position updates, on a whole block of worlds; docs/contact.md
has the equations. `joints`, `contacts` and `closures` assemble a `problem`, and `newton` solves it.
A Newton step is one pass of `articulated`, or of `short_chain`, and `low_rank` adds a few
`loop_rows` to it. A world that has more, or needs many steps, leaves its lane for `islands`. There
`tiling` puts its rows side by side on the lanes, and a step may factor the `joint_space` matrix.

A lane in which a row is absent adds exact zeros, so a world's bits never depend on its neighbours.
"""

from brachia.engine.constraints.warm_start import warm_start_size

__all__ = ["warm_start_size"]
