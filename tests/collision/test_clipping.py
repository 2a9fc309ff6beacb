"""What two faces share, against the intersection of their half-planes."""

import numpy as np
import pytest
from collision_scenes import Scene, loose
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection

from brachia.engine.collision.clipping import clip_outlines
from brachia.engine.collision.records import Collider
from brachia.kernel import Program, stage
from brachia.kernel.vectors import EYE

MOST = 100


@stage
def clip(collider: Collider) -> None:
    """The test passes the two counts in `walks` and `current`."""
    collider.found, collider.margin = 0, 1.0
    clip_outlines(collider, collider.walks, EYE.z, collider.current, -EYE.z, EYE.z)


def shared(window, subject):
    """The corners of what a face at z = 0 shares with an outline 1 cm above it."""
    rim = outline(np.random.default_rng(0), MOST, 0.0)
    prism = "mesh", [(*xy, z) for xy in rim for z in (-1, 1)]
    collider = Scene(loose(prism, prism)).collider
    collider.first, collider.second = collider.shapes[:1], collider.shapes[1:]
    collider.walks, collider.current = len(window), len(subject)
    collider.outline1[: len(window)] = np.c_[window, np.zeros(len(window))]
    collider.outline2[: len(subject)] = np.c_[subject, np.full(len(subject), 0.01)][::-1]
    Program([clip(collider)])()
    points = collider.points[: collider.found]
    np.testing.assert_allclose(points["distance"], 0.01)
    return points["point"][:, :2]


def outline(rng, corners, spread):
    angles = (
        (np.arange(corners) + rng.uniform(0, 0.5, corners) + rng.random()) * 2 * np.pi / corners
    )
    ellipse = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.5, 1.5, 2)
    return ellipse + rng.normal(0, spread, 2)


def intersection(*outlines):
    sides = np.vstack([ConvexHull(each).equations for each in outlines])
    widest = linprog(
        [0, 0, -1], np.c_[sides[:, :2], np.ones(len(sides))], -sides[:, 2], bounds=(None, None)
    )
    if widest.x[2] <= 0:
        return np.zeros((0, 2))
    return HalfspaceIntersection(sides, widest.x[:2]).intersections


def assert_same_points(found, expected):
    assert len(found) == len(expected)
    for point in expected:
        assert np.linalg.norm(found - point, axis=1).min() < 1e-8


@pytest.mark.parametrize("corners", [(3, 3), (4, 4), (4, MOST), (MOST, 3), (MOST, MOST)])
def test_two_faces_share_the_intersection_of_their_half_planes(corners):
    rng, counts = np.random.default_rng(sum(corners)), set()
    for _ in range(15):
        window, subject = (outline(rng, count, 0.8) for count in corners)
        expected = intersection(window, subject)
        assert_same_points(shared(window, subject), expected)
        counts.add(len(expected))
    assert 0 in counts and len(counts) > 2


def test_a_face_shares_all_of_itself_with_its_like():
    face = outline(np.random.default_rng(1), MOST, 0.0)
    assert_same_points(shared(face, face), face)


@pytest.mark.parametrize(
    ("edge", "expected"),
    [
        ([(-3, 0.5), (3, 0.5)], [(-1, 0.5), (1, 0.5)]),
        ([(0, 0), (3, 1.5)], [(0, 0), (1, 0.5)]),
        ([(-3, 1), (3, 1)], [(-1, 1), (1, 1)]),
        ([(0, 2.5), (2.5, 0)], []),
        ([(0.2, 0.3)], [(0.2, 0.3)]),
        ([(1.2, 0.3)], []),
    ],
)
def test_an_edge_or_a_point_is_cut_to_a_face(edge, expected):
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)], float)
    assert_same_points(shared(square, np.array(edge, float)), expected)
