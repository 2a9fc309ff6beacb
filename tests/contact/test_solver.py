"""The solver's two ways against each other, its independence of history, and hard rows."""

import numpy as np
import pytest
from random_models import from_mjcf
from scenes import box, loose, scene

import brachia as br
from benchmarks import models

pytestmark = pytest.mark.filterwarnings("ignore:The impulse solver missed")


def thrown(model, count):
    """States from which a robot falls in different ways."""
    batch = br.Batch(model, count)
    batch.reset(0 if model.keyframe_names else None)
    batch.dq = np.random.default_rng(0).normal(0, 1, batch.dq.shape)
    return batch.get_state()


def test_a_falling_worlds_bits_do_not_depend_on_its_neighbours():
    model = from_mjcf(models.humanoid())
    states = thrown(model, 11)

    def fallen(worlds):
        batch = br.Batch(model, len(worlds), threads=1)
        batch.set_state(states[worlds])
        batch.step(700)
        return batch

    together = fallen(np.arange(11))
    assert together.q[:, 2].max() < 0.5 and together.unconverged_steps.sum() <= 7
    shuffled = np.random.default_rng(1).permutation(11)
    np.testing.assert_array_equal(fallen(shuffled).get_state(), together.get_state()[shuffled])
    np.testing.assert_array_equal(fallen([6]).get_state(), together.get_state()[[6]])


def test_rolling_friction_leaves_the_bits_independent_of_the_place():
    shapes = 'type="box" size=".1 .08 .05"', 'type="capsule" size=".05 .1"', 'size=".07"'
    bodies = "".join(
        loose(f"b{i}", (i, 0, 0.17), f'{shape} condim="6" friction="1 .02 .01"')
        for i, shape in enumerate(shapes)
    )
    model = from_mjcf(scene(bodies))
    states, order = thrown(model, 128), np.random.default_rng(1).permutation(128)
    batches = br.Batch(model, 128), br.Batch(model, 128)
    for batch, start in zip(batches, (states, states[order]), strict=True):
        batch.set_state(start)
        batch.step(800)
    np.testing.assert_array_equal(batches[0].get_state()[order], batches[1].get_state())


@pytest.mark.parametrize("make", [models.humanoid, models.pile])
def test_what_collision_remembers_changes_no_result(make):
    model = from_mjcf(make())
    sim, other = br.Simulation(model), br.Simulation(model)
    ours, elsewhere = thrown(model, 2)
    sim.set_state(ours)
    for _ in range(20):
        sim.step(19)
        other.set_state(elsewhere)
        other.step()
        other.set_state(sim.get_state())
        sim.step()
        other.step()
        np.testing.assert_array_equal(other.get_state(), sim.get_state())
    assert len(sim.contacts)


def test_the_articulated_body_solve_agrees_with_the_factorisation():
    model = from_mjcf(models.quadruped())
    sim = br.Simulation(model)
    by_islands, touching = br.Simulation(model), 0
    by_islands.stepper.constraints.record.stages.islands.bound[0].keep.tiling.can_articulate = False
    sim.set_state(thrown(model, 1)[0])
    for _ in range(700):
        by_islands.set_state(sim.get_state())
        sim.step()
        by_islands.step()
        np.testing.assert_allclose(sim.dq, by_islands.dq, atol=1e-5)
        touching += len(sim.contacts) > 1
    assert touching > 100 and not np.array_equal(sim.dq, by_islands.dq)


@pytest.mark.parametrize("skew", [0.0, 1e-7, 1e-5])
def test_a_planar_loop_swings_though_its_axes_are_not_quite_parallel(skew):
    def bar(pos, to, tilt, inside=""):
        geom = f'<geom type="capsule" fromto="0 0 0 {to}" size=".01" mass="1" contype="0"/>'
        return f'<joint axis="{tilt} 1 {tilt}"/>{geom}{inside}'.join([f"<body {pos}>", "</body>"])

    def swing(tilt):
        last = bar('name="last" pos=".3 0 0"', "-.2 0 .3", -tilt)
        loop = bar("", ".2 0 -.3", 0, bar('pos=".2 0 -.3"', ".3 0 0", tilt, last))
        closure = '<equality><connect body1="last" anchor="-.2 0 .3"/></equality>'
        sim = br.Simulation(from_mjcf(scene(loop, closure, floor=None)))
        trace = sim.run(1.0)
        assert sim.unconverged_steps == 0
        return trace.q

    q = swing(skew)
    assert np.ptp(q[:, 0]) > 1.0
    np.testing.assert_allclose(q, swing(0.0), atol=1e-6)
    np.testing.assert_allclose(q[:, 1], -q[:, 0], atol=1e-6)  # a parallelogram stays one


@pytest.mark.parametrize("compliance", [0.0, 0.3, 40.0])
def test_a_rows_compliance_is_in_series_with_its_inverse_mass(compliance):
    slider = '<body><joint type="slide" range="0 1"/><geom size=".1" mass="2"/></body>'
    sim = br.Simulation(from_mjcf(scene(slider, floor=None)))
    sim.step()
    constraints = sim._steppers[0].constraints.record
    problem, row = constraints.problem, constraints.problem.joint_pool[0]
    row["compliance"], problem.guessed, problem.change[:] = compliance, 1.0, 0.0
    constraints.stages.islands()
    assert row["impulse"] == pytest.approx(9.81e-3 / (0.5 + compliance), rel=1e-9)


def test_a_small_problem_without_a_solution_is_given_up_early():
    """Two joints are coupled 1 : 1 and 1 : 2, and a mocap body drags one of them along."""
    slider = '<body name="{0}"><joint name="{0}" type="slide"/><geom size=".1" contype="0"/></body>'
    bodies = slider.format("a") + slider.format("b") + '<body name="hand" mocap="true"/>'
    ties = "".join(f'<joint joint1="a" joint2="b" polycoef="0 {n}"/>' for n in (1, 2))
    rest = f'<equality>{ties}<connect body1="a" body2="hand" anchor="0 0 0"/></equality>'
    sim = br.Simulation(from_mjcf(scene(bodies, rest, floor=None)))
    sim.step()
    sim.mocap_pos = [[0, 0, 1e-7]]
    steps = {each.stage: each.calls for each in sim.profile(1)}["newton_step.take_step"]
    sim.step()
    assert sim.unconverged_steps == 1 and 200 < steps < 2000


def test_a_box_stays_settled_while_another_body_is_lifted_out():
    """A gap of 50 nm is not closed, though the other's loaded contact is further off than that."""
    ball = loose("ball", (1, 0, 0.1 - 1e-3), 'size=".1"')
    sim = br.Simulation(from_mjcf(scene(box(pos=(0, 0, 0.1 + 5e-8)) + ball)))
    sim.step(2)
    assert sim.q[2] == pytest.approx(0.1 + 5e-8, abs=1e-11)


@pytest.mark.parametrize("base", [1.0, 0.1, 0.01])
@pytest.mark.parametrize("stiffness", [2e3, 2e4, 2e5])
def test_a_soft_contact_within_a_robot_is_that_of_two_loose_bodies(base, stiffness):
    """Its spring needs the true effective mass, in which a light base counts most."""
    ball = '<geom name="{}" size=".05" pos="{} 0 0" mass="{}" contact_stiffness="{}"/>'
    one, two = ball.format("a", 0.5, base, stiffness), ball.format("b", 0.3003, 1, stiffness)
    slide, pair = (
        '<joint type="slide" axis="1 0 0"/>',
        '<contact><pair geom1="a" geom2="b"/></contact>',
    )
    nested = f"<body>{slide}{one}<body>{slide}{two}</body></body>"
    apart = f"<body>{slide}{one}</body><body>{slide}{two}</body>"
    ends = []
    for bodies in (nested, apart):
        sim = br.Simulation(from_mjcf(scene(bodies, pair, floor=None, gravity=(0, 0, 0))))
        sim.dq[1] = 1.0
        sim.step(300)
        ends.append(sim.dq)
    assert ends[0][1] == pytest.approx(ends[1][1] - ends[1][0], abs=1e-4) and ends[0][1] < 0


@pytest.mark.parametrize(
    "beside", ["", '<equality><connect body1="other" anchor="0 0 1"/></equality>']
)
def test_a_rope_holds_its_length_whatever_else_is_tied(beside):
    bob = (
        '<site name="top" pos="0 0 1"/><body><freejoint/><geom size=".02"/><site name="s"/></body>'
    )
    rope = '<tendon><spatial range="0 1"><site site="top"/><site site="s"/></spatial></tendon>'
    bodies = bob + loose("other", (3, 0, 0), 'size=".02"')
    sim = br.Simulation(from_mjcf(scene(bodies, rope + beside, floor=None)))
    sim.dq[0] = 4.0
    lengths = np.linalg.norm(sim.run(1.0).q[:, :3] - [0, 0, 1], axis=1)
    assert np.abs(lengths - 1).max() < 1e-9
