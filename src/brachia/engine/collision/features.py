"""The part of a shape that lies farthest along a direction: a point, a line or a face.

Spheres and capsules take part as their cores, a point and a segment. Directions are unit vectors
in the world's axes.
"""

from __future__ import annotations

import math

from brachia.engine.collision.records import TIE, Collider
from brachia.kernel import Array, formula, kernel, select, span, value_of
from brachia.kernel.functions import copysign, maximum, nearest
from brachia.kernel.vectors import ZERO, Mat3, Vec3, cross, dot, norm, normalized, scaled
from brachia.model.geometry import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    HULL,
    Shape,
)

RIM_POINTS = 16  # a cylinder's cap is clipped as a polygon with so many corners on its rim
UPRIGHT = math.sqrt(0.5)  # the cosine above which a cylinder shows its cap, not its side
_TURN_COS, _TURN_SIN = math.cos(2 * math.pi / RIM_POINTS), math.sin(2 * math.pi / RIM_POINTS)


@kernel(inline=False)
def support(collider: Collider, shape: Shape, direction: Vec3) -> Vec3:
    """The farthest point of a shape's core, from the shape's origin, in the world's axes."""
    d = to_shape(shape, direction)
    if shape.kind == HULL:
        point = collider.vertices[top_vertex(collider, shape, d)].position
    elif shape.kind == ELLIPSOID:
        point = ellipsoid_support(shape.half, d)
    elif shape.kind == CYLINDER:
        point = _cylinder_support(shape.half, d)
    else:
        point = _box_support(shape.half, d)  # a segment and a point are thin boxes
    return shape.X_WG.R @ point


@formula
def to_shape(shape: Shape, vector: Vec3) -> Vec3:
    """A vector of the world in a shape's axes."""
    return shape.X_WG.R.T @ vector


@formula
def ellipsoid_support(half: Vec3, d: Vec3) -> Vec3:
    """The point of an ellipsoid whose normal is d, both in its own frame."""
    return scaled(half, normalized(scaled(half, d)))


@formula
def _cylinder_support(half: Vec3, d: Vec3) -> Vec3:
    out = select(d.x * d.x + d.y * d.y > 1e-200, normalized(Vec3(d.x, d.y, 0.0)), ZERO) * half.x
    return Vec3(out.x, out.y, copysign(half.z, d.z))


@formula
def _box_support(half: Vec3, d: Vec3) -> Vec3:
    return half.map(copysign, d)


@kernel
def top_vertex(collider: Collider, shape: Shape, d: Vec3) -> int:
    """The vertex of a hull that is farthest along d, in its frame: climb from a seed near it."""
    seed = collider.seeds[shape.first_seed + int(_seed(value_of(d), shape.seed_reach))]
    return _climb(collider, seed, d)


@kernel(inline=False)
def reach_along(collider: Collider, shape: Shape, direction: Vec3, top: int) -> tuple[float, int]:
    """How far a shape reaches from its origin, and by which vertex, given the last one or -1."""
    if shape.kind != HULL:
        return dot(support(collider, shape, direction), direction) + shape.radius, -1
    d = to_shape(shape, direction)
    top = _climb(collider, top, d) if top >= 0 else top_vertex(collider, shape, d)
    return dot(collider.vertices[top].position, d) + shape.radius, top


@kernel(inline=False)
def _climb(collider: Collider, top: int, d: Vec3) -> int:
    height, start = dot(collider.vertices[top].position, d), -1
    while top != start:
        start = top
        vertex = collider.vertices[start]
        for edge in span(collider.edges, vertex.first_edge, vertex.edge_count):
            other = dot(edge.end, d)
            top, height = select(other > height, edge.to, top), maximum(height, other)
    return top


@formula
def _seed(d: Vec3, reach: int) -> float:
    """The number of the cell of the support table that a direction meets; 0 if it is not finite."""
    size = d.map(abs)
    on_z, on_y = size.z >= maximum(size.x, size.y), size.y >= size.x
    turned = select(on_z, Vec3(d.z, d.x, d.y), select(on_y, Vec3(d.y, d.z, d.x), d))
    face = select(on_z, 4.0, select(on_y, 2.0, 0.0)) + select(turned.x < 0.0, 1.0, 0.0)
    scale, side = reach / abs(turned.x), 2 * reach + 1
    row, column = nearest(turned.y * scale) + reach, nearest(turned.z * scale) + reach
    number = (face * side + row) * side + column
    return select(number >= 0.0, number, 0.0)


@kernel(inline=False)
def top_face(collider: Collider, shape: Shape, d: Vec3) -> int:
    """The face of a hull that looks along d, in its frame; -1 if it has no faces.

    It is a face of the most level edge at the top, so that an edge at rest keeps both its ends.
    """
    vertex = collider.vertices[top_vertex(collider, shape, d)]
    top, best = -1, -math.inf
    for edge in span(collider.edges, vertex.first_edge, vertex.edge_count):
        if edge.left >= 0:
            slope = dot(edge.end - vertex.position, d) / edge.length
            left = dot(collider.faces[edge.left].normal, d)
            right = dot(collider.faces[edge.right].normal, d)
            score = slope + 1e-6 * maximum(left, right)  # of level edges, that of the best face
            if score > best:
                top, best = select(left > right, edge.left, edge.right), score
    return top


@formula
def box_face(shape: Shape, direction: Vec3, outline: Array[Vec3]) -> Vec3:
    """Write the four corners of the face that looks most along a direction; return its normal."""
    R, half, d = shape.X_WG.R, shape.half, to_shape(shape, direction)
    on_z = abs(d.z) + TIE >= maximum(abs(d.x), abs(d.y))
    on_y = abs(d.y) + TIE >= abs(d.x)
    axes = select(on_z, R, select(on_y, Mat3(R.z, R.x, R.y), Mat3(R.y, R.z, R.x)))
    turned = select(on_y, Vec3(half.z, half.x, half.y), Vec3(half.y, half.z, half.x))
    size, side = select(on_z, half, turned), copysign(1.0, dot(axes.z, direction))
    middle = shape.X_WG.p + axes.z * (side * size.z)
    u, v = axes.x * size.x, axes.y * (side * size.y)
    for k, corner in enumerate((u + v, v - u, -u - v, u - v)):
        outline[k] = middle + corner
    return axes.z * side


@formula
def cylinder_cap(shape: Shape, direction: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    """The centre and normal of the cap that looks along a direction, and its farthest radius.

    On a level cap that radius points downhill, where a slope would tip it, or else along x.
    """
    R, radius, d = shape.X_WG.R, shape.half.x, to_shape(shape, direction)
    lean, downhill = Vec3(d.x, d.y, 0.0), Vec3(-R.x.z, -R.y.z, 0.0)
    level = select(norm(downhill) > 1e-4, downhill, Vec3(1.0, 0.0, 0.0))
    out = normalized(select(norm(lean) * radius > 0.25 * TIE, lean, level))
    normal = R.z * copysign(1.0, d.z)
    return shape.X_WG.p + normal * shape.half.z, normal, R @ out * radius


@kernel(inline=False)
def feature(
    collider: Collider, shape: Shape, direction: Vec3, outline: Array[Vec3]
) -> tuple[int, Vec3]:
    """Write the corners of the farthest feature. Returns their count and, of a face, its normal."""
    if shape.kind == BOX:
        return 4, box_face(shape, direction, outline)
    if shape.kind == HULL:
        return hull_feature(collider, shape, direction, outline)
    if shape.kind == CYLINDER:
        centre, normal, spoke = cylinder_cap(shape, direction)
        if dot(normal, direction) > UPRIGHT:
            for k in range(RIM_POINTS):
                outline[k] = centre + spoke
                spoke = _next_spoke(spoke, normal)
            return RIM_POINTS, normal
        outline[0], outline[1] = ends(shape, spoke)
        return 2, ZERO
    if shape.kind == CAPSULE:
        outline[0], outline[1] = ends(shape, ZERO)
        return 2, ZERO
    outline[0] = shape.X_WG.p + support(collider, shape, direction)
    return 1, ZERO


@formula
def _next_spoke(spoke: Vec3, normal: Vec3) -> Vec3:
    return spoke * _TURN_COS + cross(normal, spoke) * _TURN_SIN


@formula
def ends(shape: Shape, offset: Vec3) -> tuple[Vec3, Vec3]:
    """The ends of the axis of a capsule or cylinder, moved by an offset."""
    middle, arm = shape.X_WG.p + offset, shape.X_WG.R.z * shape.half.z
    return middle - arm, middle + arm


@kernel
def hull_feature(
    collider: Collider, shape: Shape, direction: Vec3, outline: Array[Vec3]
) -> tuple[int, Vec3]:
    """`feature`, for a hull."""
    top = top_face(collider, shape, to_shape(shape, direction))
    if top < 0:
        count = min(shape.vertex_count, 2)
        for k in range(count):
            outline[k] = placed_vertex(collider, shape, shape.first_vertex + k)
        return count, ZERO
    face = collider.faces[top]
    for k in range(face.corner_count):
        outline[k] = placed_vertex(collider, shape, collider.corners[face.first_corner + k])
    return face.corner_count, shape.X_WG.R @ face.normal


@formula
def placed_vertex(collider: Collider, shape: Shape, index: int) -> Vec3:
    """A vertex of a hull, in the world."""
    return shape.X_WG @ collider.vertices[index].position
