"""Any two convex shapes: their nearest points, widened to the patch that they share."""

from __future__ import annotations

import math

from brachia.engine.collision.clipping import clip_outlines, prefers_first
from brachia.engine.collision.features import feature, reach_along, support, to_shape, top_face
from brachia.engine.collision.manifolds import (
    has_area,
    least_distance,
    passes_flush,
    reduce,
    rolls_on,
    slack,
)
from brachia.engine.collision.records import CLEAR, FLUSH, Collider, offer
from brachia.engine.collision.spheres import Tube, alongside, tube
from brachia.kernel import Array, formula, kernel, run_all, select, span, stage
from brachia.kernel.vectors import ZERO, Vec3, dot, norm, normalized
from brachia.model.geometry import BOX, CAPSULE, CYLINDER, ELLIPSOID, HULL, Shape

_SAME = 1.0 - 5e-9  # the cosine of 1e-4, the error of a normal found on a curved shape
_STEEP = 0.05  # the cosine below which a face is seen edge-on


@stage
def convex(collider: Collider) -> None:
    """Clip the features that face each other, and make sure that the deepest point is there."""
    a, b, nearest = collider.first[0], collider.second[0], collider.nearest
    candidate = collider.candidates[collider.current]
    if dot(candidate.axis, candidate.axis) > 0.0:  # it may well separate them still
        axis = a.X_WG.R @ candidate.axis
        one, candidate.top1 = reach_along(collider, a, axis, candidate.top1)
        two, candidate.top2 = reach_along(collider, b, -axis, candidate.top2)
        collider.gap = dot(b.X_WG.p - a.X_WG.p, axis) - one - two
        if collider.gap > collider.margin + CLEAR:
            return
    run_all(collider.separate)
    normal, distance = nearest.normal, nearest.distance
    collider.gap, candidate.axis = distance, ZERO
    if not distance < collider.margin:
        candidate.axis, candidate.top1, candidate.top2 = to_shape(a, normal), -1, -1
        return

    count1, facing1 = feature(collider, a, normal, collider.outline1)
    count2, facing2 = feature(collider, b, -normal, collider.outline2)
    on_first = prefers_first(facing1, facing2, normal)
    facing = select(on_first, facing1, -facing2)
    cosine = dot(facing, normal)

    # a face knows its normal better than the search does
    along_face = _separation(collider, facing) if 0.9 < cosine <= _SAME else -math.inf
    if cosine > _SAME or along_face >= distance - slack(a, b):
        if norm(facing - normal) > 1e-14:
            if on_first:
                count2, facing2 = feature(collider, b, -facing, collider.outline2)
            else:
                count1, facing1 = feature(collider, a, facing, collider.outline1)
        normal, cosine, distance = facing, 1.0, max(distance, along_face)

    if cosine < 0.999 and min(count1, count2) > 1 and _side_on(a, b, normal, distance):
        line1 = _top_line(a, span(collider.outline1, 0, count1), normal)
        line2 = _top_line(b, span(collider.outline2, 0, count2), -normal)
        alongside(collider, line1, line2, distance)
    if cosine > _STEEP and collider.found == 0:
        clip_outlines(collider, count1, facing1, count2, facing2, normal)

    if least_distance(collider) > distance + slack(a, b):
        point = nearest.point
        if count1 == 1:
            point, collider.found = collider.outline1[0] + normal * (a.radius + 0.5 * distance), 0
        elif count2 == 1:
            point, collider.found = collider.outline2[0] - normal * (0.5 * distance), 0
        offer(collider, point, normal, distance)
    reduce(collider, 0)
    is_round = count1 <= 2 and a.kind != ELLIPSOID and a.kind != HULL
    skin = collider.inflation
    if is_round and rolls_on(along_face - skin, cosine, distance - skin, collider.margin - skin):
        _roll_to(collider, facing, tube(a).radius)

    # a point in the seam between two faces must rest on them
    if not has_area(collider) and (a.extent > 0.0 or distance - skin > FLUSH):
        for shape, sign in ((a, 1.0), (b, -1.0)):
            if _passes(collider, shape, sign, normal):
                collider.found = 0


@kernel
def _roll_to(collider: Collider, normal: Vec3, radius: float) -> None:
    """Move the points round the first shape, to where its surface has a normal."""
    for touch in span(collider.points, 0, collider.found):
        touch.point, touch.normal = touch.point + (normal - touch.normal) * radius, normal


@kernel(inline=False)
def _separation(collider: Collider, direction: Vec3) -> float:
    """How far the second shape lies beyond the first, along a direction."""
    a, b = collider.first[0], collider.second[0]
    between = support(collider, b, -direction) - support(collider, a, direction)
    return dot(between + (b.X_WG.p - a.X_WG.p), direction) - a.radius - b.radius


@formula
def _side_on(a: Shape, b: Shape, normal: Vec3, distance: float) -> bool:
    """Whether a capsule or cylinder touches, not so deep as its axis, and no cylinder by a rim."""

    def radius(shape: Shape) -> float:
        return select(_is_tube(shape), tube(shape).radius, 0.0)

    def off_rim(shape: Shape) -> bool:
        return (shape.kind != CYLINDER) | (abs(dot(shape.X_WG.R.z, normal)) < 1e-3)

    radii = radius(a) + radius(b)
    return (radii > 0.0) & (distance > -0.5 * radii) & off_rim(a) & off_rim(b)


@formula
def _is_tube(shape: Shape) -> bool:
    return (shape.kind == CAPSULE) | (shape.kind == CYLINDER)


@kernel(inline=False)
def _top_line(shape: Shape, outline: Array[Vec3], direction: Vec3) -> Tube:
    """The side of a capsule or cylinder, or the edge of an outline that is farthest along."""
    line = tube(shape)
    if _is_tube(shape):
        return line
    start, best = outline[len(outline) - 1], -math.inf
    for end in outline:
        height = min(dot(start, direction), dot(end, direction))
        if height > best:
            line, best = _line(start, end), height
        start = end
    return line


@formula
def _line(start: Vec3, end: Vec3) -> Tube:
    return Tube((start + end) * 0.5, normalized(end - start), 0.5 * norm(end - start), 0.0)


@kernel
def _passes(collider: Collider, shape: Shape, sign: float, normal: Vec3) -> bool:
    """Whether the other shape only slides past this one, flush with a face beside the contact.

    `sign` is 1 for the first shape and -1 for the second.
    """
    R = shape.X_WG.R
    if shape.kind == HULL:
        top = top_face(collider, shape, to_shape(shape, normal * sign))
        if top < 0:
            return False
        # the other shape cannot be flush with a face if the contact lies behind it
        face, point = collider.faces[top], to_shape(shape, collider.nearest.point - shape.X_WG.p)
        reach = abs(collider.nearest.distance) + CLEAR + slack(shape, shape)
        for corner in span(collider.corners, face.first_corner, face.corner_count):
            vertex = collider.vertices[corner]
            for edge in span(collider.edges, vertex.first_edge, vertex.edge_count):
                if edge.right == top and edge.left != top:
                    beside = collider.faces[edge.left].normal
                    near = dot(point - vertex.position, beside) > -reach
                    if near and _passes_along(collider, R @ beside * sign, normal):
                        return True
        return _passes_along(collider, R @ face.normal * sign, normal)
    if shape.kind == BOX or shape.kind == CYLINDER:
        outward = (collider.nearest.point - shape.X_WG.p) * sign
        for axis in (R.z, R.y, R.x):
            if _passes_along(collider, axis * math.copysign(1.0, dot(axis, outward)), normal):
                return True
            if shape.kind == CYLINDER:
                break
    return False


@kernel(inline=False)
def _passes_along(collider: Collider, direction: Vec3, normal: Vec3) -> bool:
    cosine, distance = dot(direction, normal), collider.nearest.distance - collider.inflation
    return passes_flush(0.0, cosine, distance) and passes_flush(
        _separation(collider, direction) - collider.inflation, cosine, distance
    )
