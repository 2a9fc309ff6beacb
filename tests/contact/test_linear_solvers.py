"""Each way of taking a Newton step, against a quadratic programme and against the others."""

import mujoco
import numpy as np
import pytest
from random_models import both, dense_mass, from_mjcf, random_tree
from scenes import scene
from scipy.optimize import lsq_linear

import brachia as br
from benchmarks import models
from brachia.kernel import Program
from brachia.kernel.profiling import Profiler
from brachia.runtime.step.island_matrix import block_starts

WORLDS = 5


def stages_of(runner, work):
    """The names of those that some work runs. It is done twice, from the present state."""
    start = runner.get_state()
    work()
    runner.set_state(start)
    profiler = Profiler(runner._steppers[0].program)
    work()
    return {each.name for each in profiler.spent()}


def tiling_of(sim):
    return sim.stepper.constraints.record.stages.islands.bound[0].keep.tiling


def rubbing(seed, bodies, arm, couplings, on_free_joints=True):
    """A random model with dry friction in its joints, some of which are coupled in pairs."""
    rng = np.random.default_rng(seed)
    text = random_tree(rng, bodies, passive=False, arm=arm, extra="{}")
    for kind in ("hinge", "slide", "ball", *["free"] * on_free_joints):
        text = text.replace(f'type="{kind}"', f'type="{kind}" frictionloss="3"')
    m = mujoco.MjModel.from_xml_string(text.format(""))
    names = [m.joint(i).name for i in range(m.njnt) if m.jnt_type[i] >= 2]
    ties = "".join(
        '<joint joint1="{}" joint2="{}" polycoef="0 {}"/>'.format(*names[i : i + 2], rng.normal())
        for i in rng.permutation(len(names) - 1)[:couplings]
    )
    return both(text.format(f"<equality>{ties}</equality>"))


def least_constrained(m, d, dq):
    """dq after a step from q0, by Gauss's principle: bounded least squares in the impulses."""
    d.qvel[:], h = dq, m.opt.timestep
    mujoco.mj_forward(m, d)
    J, most = list(np.eye(m.nv)[m.dof_frictionloss > 0]), list(h * m.dof_frictionloss)
    most = [each for each in most if each > 0]
    for one, two, data in zip(m.eq_obj1id, m.eq_obj2id, m.eq_data, strict=True):
        J.append(np.eye(m.nv)[m.jnt_dofadr[one]] - data[1] * np.eye(m.nv)[m.jnt_dofadr[two]])
        most.append(np.inf)
    L, free = np.linalg.cholesky(dense_mass(m, d)), dq + h * d.qacc_smooth
    A, bounds = np.linalg.solve(L, np.transpose(J)), (-np.array(most), most)
    impulses = lsq_linear(A, -L.T @ free, bounds, "bvls", tol=1e-14, max_iter=1000).x
    return free + np.linalg.solve(L.T, A @ impulses)


def check_steps(model, m, d):
    """Returns the stages that a batch has used."""
    starts = np.random.default_rng(0).normal(0, 0.05, (WORLDS, model.nv))
    expected = np.array([least_constrained(m, d, dq) for dq in starts])
    batch, sim = br.Batch(model, WORLDS, threads=1), br.Simulation(model)
    batch.dq = starts
    used = stages_of(batch, batch.step)
    np.testing.assert_allclose(batch.dq, expected, atol=2e-8)
    for dq, after in zip(starts, expected, strict=True):
        sim.reset()
        sim.dq = dq
        sim.step()
        np.testing.assert_allclose(sim.dq, after, atol=2e-8)
    held = np.abs(expected) < 1e-9
    assert model.nv == 1 or (held.any() and not held.all())
    return used


@pytest.mark.parametrize(
    ("joints", "stage"),
    [(1, "short_chain.solve_1"), (10, "short_chain.solve_10"), (11, "articulated.solve")],
)
def test_a_chain_with_dry_friction(joints, stage):
    assert stage in check_steps(*rubbing(joints, joints, True, 0))


@pytest.mark.parametrize("on_free_joints", [False, True])
@pytest.mark.parametrize("couplings", [0, 1, 3, 4])
@pytest.mark.parametrize("seed", range(6))
def test_a_forest_with_dry_friction_and_couplings(seed, couplings, on_free_joints):
    used = check_steps(*rubbing(seed, 12, False, couplings, on_free_joints))
    if couplings <= 3:
        assert ("low_rank.add_loop_rows" in used) == (couplings > 0)
    else:
        assert "islands.solve_islands" in used


def slippery_humanoid():
    """Its limbs have no friction on each other, but have on the floor."""
    spec = br.parse_string(models.humanoid(), "mjcf")
    for geom in spec.geoms:
        geom.condim = 3 if geom.type == "plane" else 1
    return br.compile(spec)


def thrown(model, count):
    batch = br.Batch(model, count, threads=1)
    batch.dq = np.random.default_rng(0).normal(0, 2, batch.dq.shape)
    return batch


def test_limbs_that_touch_each_other_move_as_by_the_factorisation():
    model = slippery_humanoid()
    batch, sim, factored = thrown(model, 1), br.Simulation(model), br.Simulation(model)
    tiling_of(factored).can_articulate = False
    sim.set_state(batch.get_state()[0])
    errors = []

    def fall():
        for _ in range(500):
            for other in (batch, factored):
                other.set_state(sim.get_state())
                other.step()
            sim.step()
            errors.append(np.abs([sim.dq - factored.dq, batch.dq[0] - factored.dq]).max())

    assert "low_rank.add_loop_rows" in stages_of(sim, fall)
    assert np.quantile(errors, 0.99) < 1e-6  # Coulomb's law can have other solutions


def test_loop_rows_leave_a_worlds_bits_independent_of_its_neighbours():
    model = slippery_humanoid()
    together, order = thrown(model, 13), np.random.default_rng(1).permutation(13)
    shuffled, alone = br.Batch(model, 13), br.Batch(model, 1)
    shuffled.set_state(together.get_state()[order])
    alone.set_state(together.get_state()[4])
    used = stages_of(together, lambda: together.step(500))
    assert {"low_rank.add_loop_rows", "islands.solve_islands"} <= used
    shuffled.step(500)
    alone.step(500)
    np.testing.assert_array_equal(shuffled.get_state(), together.get_state()[order])
    np.testing.assert_array_equal(alone.get_state()[0], together.get_state()[4])


def test_a_kept_factor_is_the_one_that_would_be_found_again():
    model = rubbing(0, 9, True, 4)[0]
    sim, anew, kept = br.Simulation(model), br.Simulation(model), 0
    tiles = tiling_of(anew).tiles
    tiles.newton_step = Program(tiles.newton_step.bound[1:])  # without `compare_modes`
    sim.dq = anew.dq = np.random.default_rng(0).normal(0, 1, model.nv)
    for _ in range(200):
        sim.step()
        anew.step()
        kept += tiling_of(sim).tiles.keeps_factor
        np.testing.assert_array_equal(sim.get_state(), anew.get_state())
    assert kept > 20


def test_blocks_are_cut_where_the_limbs_branch():
    def limb(joints, inside=""):
        return '<body><joint/><geom size=".1" contype="0"/>' * joints + inside + "</body>" * joints

    body = f'<body><freejoint/><geom size=".1"/>{limb(3, limb(6) + limb(6))}{limb(3)}{limb(3)}'
    model = from_mjcf(scene(f"{body}</body>{limb(2)}"))
    assert np.diff(block_starts(model), append=model.nv).tolist() == [6, 3, 6, 6, 6, 2]


def test_dry_friction_in_a_free_joint_leaves_the_bits_independent_of_the_neighbours():
    """The correction of an overlap drops that friction, and so solves the joint in another way."""
    bone = '<geom type="capsule" fromto="0 0 0 .1 0 0" size=".02" mass="1" contype="0"/>'
    links = ("a", 0, "0 1 0"), ("b", 0.1, "0 0 1"), ("c", 0.1, "0 1 0")
    arm = "".join(
        f'<body pos="{x} 0 0"><joint name="{name}" axis="{axis}" range="-.3 .3"/>{bone}'
        for name, x, axis in links
    )
    free = '<joint type="free" frictionloss=".3" armature=".01"/>'
    robot = f'<body pos="0 0 .5">{free}<geom type="box" size=".1 .08 .05" mass="2"/>{arm}'
    tie = '<equality><joint joint1="a" joint2="c"/></equality>'
    model = from_mjcf(scene(robot + "</body>" * 4, tie, floor="").replace("0.001", "0.002"))
    together, shuffled = thrown(model, 256), br.Batch(model, 256)
    order = np.random.default_rng(1).permutation(256)
    shuffled.set_state(together.get_state()[order])
    together.step(1000)
    shuffled.step(1000)
    np.testing.assert_array_equal(shuffled.get_state(), together.get_state()[order])
