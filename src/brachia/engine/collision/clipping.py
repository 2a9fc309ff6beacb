"""What a face shares with a point, an edge or a face of another shape.

As in Sutherland and Hodgman's clipping (1974), each side of the face in turn cuts the other
outline. That is kept as a ring, whose outermost corner moves round with the sides, so the time is
linear in the corners. The round faces of real meshes have a hundred.
"""

from __future__ import annotations

import math

from brachia.engine.collision.records import TIE, Collider, Corner, offer
from brachia.kernel import Array, formula, kernel, span
from brachia.kernel.vectors import Vec3, cross, dot, normalized


@formula
def prefers_first(facing1: Vec3, facing2: Vec3, normal: Vec3) -> bool:
    """Whether the first shape's face is the one to measure from. What is no face has no normal."""
    return dot(facing1, normal) + 1e-14 >= -dot(facing2, normal)


@kernel
def clip_outlines(
    collider: Collider, count1: int, facing1: Vec3, count2: int, facing2: Vec3, normal: Vec3
) -> None:
    """Offer the corners of what the two outlines share. At least one of them is a face."""
    first, second = span(collider.outline1, 0, count1), span(collider.outline2, 0, count2)
    if prefers_first(facing1, facing2, normal):
        _clip(collider, first, facing1, second, normal)
    else:
        _clip(collider, second, facing2, first, normal)


@kernel(inline=False)
def _clip(
    collider: Collider, window: Array[Vec3], facing: Vec3, subject: Array[Vec3], normal: Vec3
) -> None:
    """Offer the corners of what the two share, seen along `normal`. The window looks `facing`."""
    ring, used, head, top = collider.ring, len(subject), 0, 0
    toward = normal * math.copysign(1.0, dot(facing, normal))  # from the window to the subject
    start = window[len(window) - 1]
    outward = cross(window[0] - start, toward)
    for k in range(used):
        ring[k].point = subject[k]
        _join(ring, k, k + 1 if k + 1 < used else 0)
        top = k if dot(subject[k] - subject[top], outward) > 0.0 else top

    for end in window:
        outward = normalized(cross(end - start, toward))
        top = _outermost(ring, top, outward)
        if dot(ring[top].point - start, outward) > TIE:
            top, head, used = _cut(ring, top, head, used, start, outward)
            if top < 0:
                return
        start = end
    k = head
    while True:
        _offer_over(collider, ring[k].point, start, facing, toward, normal)
        k = ring[k].next
        if k == head:
            return


@formula
def _join(ring: Array[Corner], one: int, two: int) -> None:
    ring[one].next, ring[two].previous = two, one


@kernel
def _outermost(ring: Array[Corner], k: int, outward: Vec3) -> int:
    height = dot(ring[k].point, outward)
    while True:
        ahead = dot(ring[ring[k].next].point, outward)
        behind = dot(ring[ring[k].previous].point, outward)
        if not max(ahead, behind) > height:
            return k
        k, height = (ring[k].next, ahead) if ahead > behind else (ring[k].previous, behind)


@kernel
def _cut(
    ring: Array[Corner], top: int, head: int, used: int, start: Vec3, outward: Vec3
) -> tuple[int, int, int]:
    """Replace the corners beyond a side, which adjoin `top`, by the crossings of that side.

    Returns a corner on the side or -1 if none is left, the first corner, and the items in use.
    A corner within `TIE` of the side is its own crossing.
    """
    before, after, has_head = ring[top].previous, ring[top].next, top == head
    while before != top and dot(ring[before].point - start, outward) > TIE:
        before, has_head = ring[before].previous, has_head or before == head
    if before == top:
        return -1, head, used
    while after != before and dot(ring[after].point - start, outward) > TIE:
        after, has_head = ring[after].next, has_head or after == head
    leaving, entering = ring[before].next, ring[after].previous
    is_segment = before == after and leaving == entering

    last = before
    for inside, outside in ((before, leaving), (after, entering)):
        point = ring[inside].point
        depth = dot(start - point, outward)
        if depth > TIE and not (is_segment and last != before):
            edge = ring[outside].point - point
            ring[used].point = point + edge * (depth / dot(edge, outward))
            _join(ring, last, used)
            last, used = used, used + 1
    _join(ring, last, after)
    return last, after if has_head else head, used


@formula
def _offer_over(
    collider: Collider, point: Vec3, on_face: Vec3, facing: Vec3, toward: Vec3, normal: Vec3
) -> None:
    """Offer a point that lies over a face. Only the point's shape can have a radius."""
    radius = collider.first[0].radius + collider.second[0].radius
    distance = dot(point - on_face, facing) / dot(toward, facing) - radius
    offer(collider, point - toward * (radius + 0.5 * distance), normal, distance)
