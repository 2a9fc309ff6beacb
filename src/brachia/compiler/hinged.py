"""Shapes on the two sides of a hinge that lie apart along its axis, and so can never meet.

An arm's first link often turns a fraction of a millimetre above its base. No rule excludes the two,
since the base is welded to the world, and they would be within reach of each other in every step.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from brachia.model.geometry import FIELD, HULL, Geometry, may_collide, pair_key
from brachia.model.tables import HINGE

_APART = 2e-5  # more than the worst error of a distance [m]


def without_hinged_pairs(geometry: Geometry, links: np.ndarray) -> Geometry:
    """The same tables, with such pairs of shapes never to be tested."""
    shapes, keys = geometry.shapes, []
    solids = shapes[shapes["kind"] > FIELD].view(np.recarray)
    for turning in solids[links["kind"][solids["link"]] == HINGE]:
        link = links[turning["link"]]
        bases = solids[solids["link"] == link["parent"]]
        for base in bases[may_collide(bases, turning)]:
            axis, origin = link["X_PL"][6:9], link["X_PL"][9:]
            low, high = _extent(geometry, base, axis) - origin @ axis
            bottom, top = _extent(geometry, turning, np.array([0.0, 0.0, 1.0]))
            if max(bottom - high, low - top) > _APART + base["skin"] + turning["skin"]:
                keys.append(pair_key(*sorted((base["number"], turning["number"]))))
    tested = ~np.isin(geometry.pairs["key"], keys)
    return dataclasses.replace(
        geometry,
        pairs=geometry.pairs[tested],
        pair_materials=geometry.pair_materials[np.append(tested, True)],
        apart=np.array(keys, np.int64),
    )


def _extent(geometry: Geometry, shape: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Bounds on the least and the greatest height of a shape along an axis of its link."""
    local = shape["X_LG"][:9].reshape(3, 3) @ axis
    if shape["kind"] == HULL:
        vertices = geometry.vertices[shape["first_vertex"] :][: shape["vertex_count"]]
        heights = vertices["position"] @ local
    else:
        half = np.abs(local) @ shape["half"] + shape["radius"]
        heights = shape["centre"] @ local + np.array([-half, half])
    return np.array([heights.min(), heights.max()]) + shape["X_LG"][9:] @ axis
