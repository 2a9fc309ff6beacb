"""The few points that stand for a patch of contact."""

from __future__ import annotations

import math

from brachia.engine.collision.records import FLUSH, TIE, Collider, ContactPoint
from brachia.kernel import formula, kernel, span
from brachia.kernel.functions import maximum, minimum, sqrt
from brachia.kernel.vectors import ZERO, Vec3, cross, dot, norm
from brachia.model.geometry import Shape

_BETTER = 1.0 + 1e-4  # a later point must beat an earlier one by this factor, not by rounding


@formula
def slack(a: Shape, b: Shape) -> float:
    """The difference in depth that means nothing for these shapes."""
    return TIE + 2.0 * (a.warp + b.warp)


@formula
def passes_flush(separation: float, cosine: float, distance: float) -> bool:
    """Whether a contact would only trip a shape that slides from one level face onto the next.

    `separation` is measured along the normal of a face, at `cosine` to the contact's normal. If it
    is zero, the plane of that face keeps the shapes apart, whatever edge is nearest.
    """
    askew = (abs(cosine) < 0.1) | ((abs(cosine) < 0.99) & (distance > FLUSH))
    return (abs(separation) <= FLUSH) & askew


@formula
def rolls_on(separation: float, cosine: float, distance: float, travel: float) -> bool:
    """Whether a shape is level with a face, and so near its edge as to reach it within the step.

    The contact then takes the face's normal. The edge's would be a ramp, off which it would hop.
    """
    slope = sqrt(maximum(1.0 - cosine * cosine, 0.0))
    return (abs(separation) <= FLUSH) & (cosine > 0.9) & (distance - separation < travel * slope)


@kernel
def least_distance(collider: Collider) -> float:
    """The least distance among the points found so far."""
    least = math.inf
    for touch in span(collider.points, 0, collider.found):
        least = minimum(least, touch.distance)
    return least


@kernel
def has_area(collider: Collider) -> bool:
    """Whether the first three points found span a patch, not a line."""
    if collider.found < 3:
        return False
    a, b, c = collider.points[0], collider.points[1], collider.points[2]
    return abs(_area(a, b, c)) > 2.0 * FLUSH * (norm(b.point - a.point) + norm(c.point - a.point))


@kernel(inline=False)
def reduce(collider: Collider, start: int) -> None:
    """Of the points found from `start` on, keep four that span a wide area, with the deepest.

    They are chosen by position alone, so a resting face keeps them. A point that is clearly deeper
    then takes the place of the nearest.
    """
    touches = span(collider.points, start, collider.found - start)
    if len(touches) <= 4:
        return
    middle = ZERO
    for touch in touches:
        middle += touch.point
    middle = middle / len(touches)

    # each corner in turn is swapped to the front
    for slot in range(4):
        best, most = slot, FLUSH**2
        for k in range(slot, len(touches)):
            if slot < 2:
                gain = _squared(touches[k].point - middle)
            elif slot == 2:
                gain = abs(_area(touches[0], touches[1], touches[k]))
            else:
                gain = _area_added(touches[0], touches[1], touches[2], touches[k])
            if gain > most * _BETTER:
                best, most = k, gain
        _swap(touches[slot], touches[best])
        middle = touches[0].point

    deepest = 0
    for k in range(len(touches)):
        if touches[k].distance < touches[deepest].distance:
            deepest = k
    nearest, least = 0, math.inf
    for k in range(4):
        least = minimum(least, touches[k].distance)
        point = touches[deepest].point
        if _squared(touches[k].point - point) < _squared(touches[nearest].point - point):
            nearest = k
    if touches[deepest].distance < least - slack(collider.first[0], collider.second[0]):
        _swap(touches[nearest], touches[deepest])
    collider.found = start + 4


@formula
def _squared(v: Vec3) -> float:
    return dot(v, v)


@formula
def _area(a: ContactPoint, b: ContactPoint, c: ContactPoint) -> float:
    """Twice the signed area of a triangle, seen along the normal."""
    return dot(cross(b.point - a.point, c.point - a.point), a.normal)


@formula
def _area_added(a: ContactPoint, b: ContactPoint, c: ContactPoint, new: ContactPoint) -> float:
    """A measure of what a point adds to a triangle: 0 inside it."""
    parts = abs(_area(a, b, new)) + abs(_area(b, c, new)) + abs(_area(c, a, new))
    return parts - abs(_area(a, b, c))


@formula
def _swap(a: ContactPoint, b: ContactPoint) -> None:
    a.point, b.point = b.point, a.point
    a.normal, b.normal = b.normal, a.normal
    a.distance, b.distance = b.distance, a.distance
