"""Sensors in files, attachments, batches, traces and controllers, and what is refused."""

import mujoco
import numpy as np
import pytest
from random_models import from_mjcf
from sensor_scenes import ZOO, both

import brachia as br
from brachia.gym import Env
from brachia.spec import Body, Camera, Geom, Sensor

SENSORS = """<subtreecom name="com" body="upper"/><user name="mine" dim="2"/>
  <contact name="feet" subtree1="drone" body2="world" num="2" data="found force" reduce="maxforce"/>
  <contact name="net" site="room" data="force" reduce="netforce"/>
  <rangefinder name="range" site="beam"/><rangefinder name="depth" camera="eye" data="depth"/>
  <fromto name="gap" body1="drone" site2="tip" cutoff="5"/>
  <tactile name="skin" geom="box" mesh="rock"/>
  <insidesite name="in" site="room" objtype="geom" objname="rock"/><magnetometer site="tip"/>
  <camprojection name="pixel" site="beam" camera="top"/><jointlimitfrc name="stop" joint="hinge"/>
  <subtreeangmom body="upper"/><jointlimitpos joint="ball"/><e_potential/>
  <insidesite site="room" objtype="xbody" objname="upper" enclosed="true"/>
  <jointpos name="late" joint="hinge" nsample="3" delay=".02" interval=".02"/>"""
XML = ZOO.replace('contype="0" conaffinity="0"', "").format(SENSORS)


def readings(model):
    return br.Simulation(model).run(1.0).sensors


@pytest.fixture(scope="module")
def model():
    return from_mjcf(XML)


def test_those_that_cannot_be_computed_keep_their_slots_and_are_named():
    extra = '<framepos name="seen" objtype="camera" objname="flat"/><clock name="time"/>'
    xml = XML.replace("</sensor>", extra + "</sensor>").replace('"flat" ', '"flat" mode="track" ')
    sim = both(xml)[0]
    sim.step(3)
    sim.forward()
    for each in sim.model.sensors:
        blank = each.name in ("mine", "skin", "seen")
        assert (np.isnan(sim.sensor(each.name)) == blank).all()
        assert any(f"{each.name!r} (sensors[" in w for w in sim.model.warnings) == blank
    assert sim.sensor("time") == sim.time


def test_a_touch_grid_keeps_its_slots():
    config = '<config key="size" value="3 2"/><config key="nchannel" value="3"/>'
    config += '<config key="fov" value="40 40"/><config key="gamma" value="0"/>'
    name, on = 'plugin="mujoco.sensor.touch_grid"', 'objtype="site" objname="tip"'
    xml = ZOO.format(f'<plugin {name} {on}>{config}</plugin><plugin instance="i" {on}/><clock/>')
    extension = (
        f'<extension><plugin {name}><instance name="i">{config}</instance></plugin></extension>'
    )
    assert len(both(xml.replace("<asset>", extension + "<asset>"))[0].sensors) == 37


@pytest.mark.parametrize("name", ["zoo.xml", "zoo.mjz"])
def test_saved_models_read_the_same(model, tmp_path, name):
    br.save(model.to_spec(), tmp_path / name)
    np.testing.assert_array_equal(readings(br.load(tmp_path / name)), readings(model))
    if name.endswith("xml"):
        theirs = mujoco.MjModel.from_xml_path(str(tmp_path / name))
        assert list(theirs.sensor_adr) == [each.values.start for each in model.sensors]


def test_an_attached_model_reads_the_same(model):
    child, parent = model.to_spec(), br.Spec()
    parent.options = child.options
    parent.attach(child, to="world", prefix="a/")
    attached = br.compile(parent)
    assert attached.sensor_names[:2] == ["a/com", "a/mine"]
    np.testing.assert_array_equal(readings(attached), readings(model))


def test_a_sensor_on_a_world_that_attaching_replaces_is_named():
    parent = br.Spec()
    parent.add(Body(name="base"))
    child = br.parse_string("<mujoco><sensor><subtreecom body='world'/></sensor></mujoco>", "mjcf")
    parent.attach(child, to="base")
    assert "its world is now the empty body" in parent.warnings[0]


def test_the_default_observation_leaves_out_what_reads_nan(tmp_path):
    (tmp_path / "zoo.xml").write_text(ZOO.format('<user dim="2"/><clock/>'))
    (tmp_path / "zoo.toml").write_text('model = "zoo.xml"\nduration = 1\n')
    env = Env(br.Scenario.load(tmp_path / "zoo.toml"), lambda world: 0.0, limits=(-1, 1))
    env.reset(seed=0)
    observation = env.step(np.zeros(2))[0]
    assert np.isfinite(observation).all() and env.batch.time[0] in observation


def test_a_batch_has_the_bits_of_its_worlds_alone(model):
    batch = br.Batch(model, 5)
    batch.dq = speeds = np.random.default_rng(1).normal(size=batch.dq.shape)
    trace = batch.run(1.0)
    assert trace["sensors/feet/0/found"].any() and trace["sensors/stop"].any()
    for world, dq in enumerate(speeds):
        alone, sim = br.Batch(model, 1), br.Simulation(model)
        alone.dq = sim.dq = dq
        np.testing.assert_array_equal(trace.world(world).sensors, alone.run(1.0).world(0).sensors)
        sim.forward()
        np.testing.assert_allclose(trace.world(world).sensors[0], sim.sensors, 1e-9, 1e-9)


def test_traces_and_states_hold_them(model, tmp_path):
    sim = br.Simulation(model)
    sim.step(7)
    state, trace = sim.get_state(), sim.run(0.5)
    sim.set_state(state)
    np.testing.assert_array_equal(sim.run(0.5).sensors, trace.sensors)
    trace.save(tmp_path / "run.npz")
    trace.save(tmp_path / "run.csv")
    loaded = br.Trace.load(tmp_path / "run.npz")
    np.testing.assert_array_equal(loaded.sensors, trace.sensors)
    for column in ("com/z", "feet/1/force/x", "range", "depth/19/depth", "gap/to/y", "pixel/x"):
        assert np.isfinite(loaded[f"sensors/{column}"]).all()
    state[1] = np.nan
    with pytest.raises(br.InputError, match="must be finite"):
        sim.set_state(state)


def test_a_controller_reads_them(model):
    def law(io):
        io.ctrl[0] = io.sensors[2]

    noisy = br.Measurement(sensor_noise={"range": 0.1})
    sim = br.Simulation(model, br.Controller(law, 128, measurement=noisy))
    sim.step(5)
    assert sim.ctrl[0] == sim.sensor("com")[2]


def test_a_sensor_on_what_was_left_out_keeps_its_slots():
    xml = ZOO.format('<framequat objtype="geom" objname="egg"/><clock/>')
    xml = xml.replace("<worldbody>", '<worldbody><geom name="egg" type="sdf"/>')
    model = br.compile(br.parse_string(xml, "mjcf", strict=False))
    assert [(each.values.stop, each.computed) for each in model.sensors] == [(4, False), (5, True)]


def test_a_ray_finds_its_triangle_among_thousands():
    x, y = np.indices((41, 41)).reshape(2, -1) / 40
    corner = np.arange(41 * 41).reshape(41, 41)[:-1, :-1].ravel()[:, None]
    faces = np.r_[corner + np.array([0, 41, 1]), corner + np.array([1, 41, 42])]
    spec = br.Spec()
    spec.add(br.spec.Mesh(name="roof", vertices=np.c_[x, y, abs(x - 0.5)], faces=faces))
    spec.add(Geom(type="mesh", mesh="roof", contype=0, conaffinity=0))
    camera = Camera(name="c", projection="orthographic", fovy=1.0, resolution=(20, 20))
    spec.add(Body(pos=(0.5, 0.5, 2.0))).add(camera)
    spec.add(Sensor(type="rangefinder", target="c", target_type="camera"))
    sim = br.Simulation(br.compile(spec))
    sim.forward()  # every ray meets a vertex
    expected = np.tile(2 - abs((np.arange(20) + 0.5) / 20 - 0.5), 20)
    np.testing.assert_allclose(sim.sensors, expected, atol=1e-12)


def test_a_model_runs_only_the_stages_of_its_sensors():
    stages = repr(br.Simulation(from_mjcf(ZOO.format('<subtreecom body="upper"/>'))).pipeline)
    assert [word for word in stages.split() if "sense_" in word] == ["subtrees.sense_subtrees"]


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        ('<contact data="force found"/>', "in the order found, force"),
        ('<contact data="forse"/>', "unknown value 'forse'"),
        ('<contact geom1="box" site="tip"/>', "geom1 and site exclude each other"),
        ('<contact num="0"/>', "num must be 1 or more"),
        ('<contact num="2000000"/>', "exceed the limit"),
        ('<contact reduce="netforce" data="linvel"/>', "no linvel"),
        ('<contact geom1="bux"/>', "unknown geom 'bux'"),
        ('<distance geom1="box"/>', "needs one of geom2, body2, site2"),
        ('<distance geom1="box" geom2="box"/>', "to itself"),
        ('<framepos objname="tip"/>', "objname and objtype go together"),
        ('<rangefinder camera="ear"/>', "unknown camera 'ear'"),
        ('<jointlimitpos joint="joint3"/>', "has no limit"),
        ('<clock delay="1"/>', "set nsample"),
        ('<clock interval="1 2"/>', "phase"),
        ("<user/>", "'dim' is missing"),
    ],
)
def test_a_faulty_sensor_is_refused_with_its_line(sensor, message):
    with pytest.raises(br.ModelError, match=rf":\d+: .*{message}"):
        from_mjcf(ZOO.format(sensor))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": "gyro"}, "needs a target"),
        ({"type": "gyro", "target": "tip", "target_type": "body"}, "is a site, not a body"),
        ({"type": "gyro", "target": "tip", "reference": "tip"}, "takes no reference"),
        ({"type": "clock", "num": 2}, "num is for a contact sensor"),
    ],
)
def test_fields_that_a_type_does_not_take_are_refused(model, fields, message):
    spec = model.to_spec()
    spec.add(Sensor(**fields))
    with pytest.raises(br.ModelError, match=message):
        br.compile(spec)


@pytest.mark.parametrize("option", ["", 'integrator="implicitfast"'])
def test_an_accelerometer_reads_the_contacts_force_over_the_mass(option):
    """An explicit step lends the sensor its own acceleration; another has it solved anew."""
    text = f"""<mujoco><option {option}/><worldbody><geom type="plane" size="1 1 1"/>
      <body pos="0 0 .12"><freejoint/><geom size=".1" mass="2"/><site name="imu"/></body>
    </worldbody><sensor><accelerometer name="imu" site="imu"/></sensor></mujoco>"""
    sim, peak = br.Simulation(from_mjcf(text)), 0.0
    for _ in range(60):
        sim.step()
        force = np.abs(sim.contacts["force"].sum(axis=0))
        np.testing.assert_allclose(sim.get_state("sensors"), force / 2, atol=1e-6)
        peak = max(peak, force[2])
    assert peak > 200 and force[2] == pytest.approx(2 * 9.81)
