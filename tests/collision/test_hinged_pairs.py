"""Shapes that a hinge keeps apart are never tested, and all others still are."""

import pytest
from random_models import from_mjcf
from scenes import scene

import brachia as br
from brachia.compiler import geometry

CUBE = " ".join(f"{x} {y} {z}" for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (-0.1, 0.1))
SHAPES = 'type="box" size=".1 .1 .1"', 'type="mesh" mesh="cube"', 'size=".1"'


def turntable(shape, gap, joint='axis="0 0 1"', margin=0.0):
    """An arm that swings a shape over a fixed one, with a gap between the two."""
    arm = (
        f'<body euler=".3 .2 .1"><geom pos=".5 0 0" {shape} margin="{margin}"/>'
        f'<body euler="0 0 -1"><joint {joint}/><geom pos=".5 0 {0.2 + gap}" {shape}/></body></body>'
    )
    mesh = f'<asset><mesh name="cube" vertex="{CUBE}"/></asset>'
    return from_mjcf(scene(arm, mesh, floor=None, gravity=(0, 0, 0)))


def hits(model):
    sim = br.Simulation(model)
    sim.dq[0] = 2.0
    return len(sim.run(1.0).contacts) > 0


@pytest.fixture(params=["listed", "swept"], autouse=True)
def broad_phase(request, monkeypatch):
    if request.param == "swept":
        monkeypatch.setattr(geometry, "LISTED_PAIRS", 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_that_clears_its_base_is_left_out(shape):
    model = turntable(shape, 2e-4)
    sim = br.Simulation(model)
    sim.q[0] = 1.0
    sim.step()
    assert len(model.geometry.apart) == 1 and sim.stepper.collision.collider.candidate_count == 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("change", [{"gap": -0.01}, {"margin": 0.02}])
def test_one_that_can_reach_it_still_hits_it(shape, change):
    model = turntable(shape, **({"gap": 0.01} | change))
    assert not len(model.geometry.apart) and hits(model)


@pytest.mark.parametrize("joint", ['type="slide" axis="0 0 1"', 'axis="-1 0 1"', 'type="ball"'])
def test_another_joint_keeps_nothing_apart(joint):
    assert not len(turntable(SHAPES[0], 0.01, joint).geometry.apart)
