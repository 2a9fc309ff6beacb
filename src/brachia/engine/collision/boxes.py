"""Two boxes: the best of the 15 axes that can separate them, then their faces clipped."""

from __future__ import annotations

from brachia.engine.collision.clipping import clip_outlines
from brachia.engine.collision.features import box_face, to_shape
from brachia.engine.collision.manifolds import (
    least_distance,
    passes_flush,
    reduce,
)
from brachia.engine.collision.records import TIE, Collider
from brachia.kernel import formula, run_all, select, stage
from brachia.kernel.functions import copysign, maximum, sqrt
from brachia.kernel.rotations import Pose
from brachia.kernel.vectors import EYE, Mat3, Vec3, dot
from brachia.model.geometry import Shape


@stage
def box_box(collider: Collider) -> None:
    """Boxes that are nearest at a corner beside a face are left to the general routine."""
    a, b = collider.first[0], collider.second[0]
    X_AB = _relative(a, b)
    of_a, of_b = _face_separations(a.half, b.half, X_AB)
    separation, axis = _best_face(of_a, of_b, X_AB.R)
    if separation < collider.margin:
        separation, axis = _best_edges(a.half, b.half, X_AB, separation, axis)
    collider.gap = separation
    if not separation < collider.margin:
        return
    if _passes(of_a, of_b, X_AB.R, axis, separation, collider.inflation):
        return

    normal = a.X_WG.R @ axis * copysign(1.0, dot(axis, X_AB.p))
    facing1, facing2 = (
        box_face(a, normal, collider.outline1),
        box_face(b, -normal, collider.outline2),
    )
    clip_outlines(collider, 4, facing1, 4, facing2, normal)
    if least_distance(collider) > separation + 2.0 * TIE:
        collider.found = 0
        run_all(collider.general)
    elif collider.found > 4:
        reduce(collider, 0)


@formula
def _relative(a: Shape, b: Shape) -> Pose:
    return Pose(a.X_WG.R.T @ b.X_WG.R, to_shape(a, b.X_WG.p - a.X_WG.p))


@formula
def _face_separations(a: Vec3, b: Vec3, X_AB: Pose) -> tuple[Vec3, Vec3]:
    """The separation along each axis of each box, given their half sides."""
    spread = X_AB.R.map(abs)
    return X_AB.p.map(abs) - a - spread @ b, (X_AB.R.T @ X_AB.p).map(abs) - b - spread.T @ a


@formula
def _best_face(of_a: Vec3, of_b: Vec3, R: Mat3) -> tuple[float, Vec3]:
    """An axis must be clearly better than those before it, so rounding decides nothing."""
    separations = (*of_a.numbers(), *of_b.numbers())
    (best, axis), *rest = zip(separations, (EYE.x, EYE.y, EYE.z, R.x, R.y, R.z), strict=True)
    for separation, other in rest:
        better = separation > best + TIE
        best, axis = select(better, separation, best), select(better, other, axis)
    return best, axis


@formula
def _best_edges(a: Vec3, b: Vec3, X_AB: Pose, best: float, axis: Vec3) -> tuple[float, Vec3]:
    """Try the axes across an edge of each box, which are columns of the cross products with R."""
    size_a, size_b, p = (list(v.numbers()) for v in (a, b, X_AB.p))
    columns = [list(column.numbers()) for column in (X_AB.R.x, X_AB.R.y, X_AB.R.z)]
    turns = ((0, 1, 2), (1, 2, 0), (2, 0, 1))
    for i, j, k in turns:
        for edge, m, n in turns:
            u, v = -columns[edge][k], columns[edge][j]  # the axis is u e_j + v e_k
            reach = size_a[j] * abs(u) + size_a[k] * abs(v)
            reach += size_b[m] * abs(columns[n][i]) + size_b[n] * abs(columns[m][i])
            squared = u * u + v * v
            scale = 1.0 / sqrt(maximum(squared, 1e-10))
            separation = (abs(p[j] * u + p[k] * v) - reach) * scale
            better = (separation > best + TIE) & (squared > 1e-10)
            parts = {i: 0.0, j: u * scale, k: v * scale}
            other = Vec3(parts[0], parts[1], parts[2])
            best, axis = select(better, separation, best), select(better, other, axis)
    return best, axis


@formula
def _passes(of_a: Vec3, of_b: Vec3, R: Mat3, axis: Vec3, distance: float, skin: float) -> bool:
    separations = (*of_a.numbers(), *of_b.numbers())
    cosines = (*axis.numbers(), *(R.T @ axis).numbers())
    result, *rest = (
        passes_flush(s - skin, c, distance - skin)
        for s, c in zip(separations, cosines, strict=True)
    )
    for other in rest:
        result |= other
    return result
