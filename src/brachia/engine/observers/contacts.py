"""Contact sensors: the contacts of this step that match, reduced to a fixed number."""

from __future__ import annotations

import math

from brachia.engine.arrays import clear
from brachia.engine.collision.detection import Detection, Search
from brachia.engine.collision.pairs import SKIN
from brachia.engine.collision.records import Contact
from brachia.engine.dynamics.kinematics import moved_to
from brachia.engine.observers.sensors import Sensors, report, report_vector
from brachia.engine.observers.touch import zone_distance
from brachia.engine.world import World, frame_pose, origin
from brachia.kernel import (
    Array,
    Fixed,
    Real,
    Record,
    formula,
    kernel,
    lane,
    lane_count,
    select,
    span,
    stage,
)
from brachia.kernel.spatial import Spatial
from brachia.kernel.vectors import EYE, ZERO, Mat3, Vec3, cross, dot, norm, normalized
from brachia.model import sensors as kinds
from brachia.model.geometry import CAPSULE, PLANE, Shape
from brachia.model.sensors import Sensor


class Match(Record):
    """A contact that a sensor takes."""

    contact: int
    sign: float  # -1 if shape 2 is on the sensor's first side
    rank: Real  # the lowest is reported first


class ContactSensors(Record):
    """A model's contact sensors."""

    group: Sensors
    detection: Detection
    matches: Fixed[Array[Match]]


@stage
def sense_contacts(contacts: ContactSensors) -> None:
    """Fill each sensor's slots; those that are left over are zero."""
    group = contacts.group
    for sensor in group.sensors:
        clear(span(group.values, sensor.at, sensor.size))
        for k in range(lane_count(group)):
            search = contacts.detection.searches[k]
            matches = span(contacts.matches, 0, _find(contacts, search, sensor, k))
            if len(matches) == 0:
                continue
            if sensor.data == kinds.FOUND and sensor.slots == 1:
                report(group.values, k, sensor.at, True, float(len(matches)))
            elif sensor.reduce == kinds.NET:
                _report_net(group, search, sensor, matches, k)
            else:
                _report_each(group, search, sensor, matches, k)


@formula
def _sides(sensor: Sensor, one: int, two: int) -> bool:
    first = (sensor.first1 <= one) & (one < sensor.end1)
    return first & (sensor.first2 <= two) & (two < sensor.end2)


@kernel
def _find(contacts: ContactSensors, search: Search, sensor: Sensor, k: int) -> int:
    """List those that touch or push. The collider also holds some that only might have."""
    w, collider, count = contacts.group.world, search.collider, 0
    key, forward, wanted = -1, False, False
    for i in range(collider.count):
        contact, outcome = collider.contacts[i], search.outcomes[i]
        if contact.key != key:
            one, two = collider.shapes[contact.shape1].geom, collider.shapes[contact.shape2].geom
            key, forward = contact.key, _sides(sensor, one, two)
            wanted = forward or _sides(sensor, two, one)
        if not wanted:
            continue
        if contact.distance > SKIN and not dot(outcome.linear, contact.normal) > 0.0:
            continue
        if sensor.reference >= 0:
            X_WS = lane(frame_pose(w, w.frames[sensor.reference]), k)
            if zone_distance(sensor, X_WS.inverse @ contact.point) > 0.0:
                continue
        match, count = contacts.matches[count], count + 1
        match.contact, match.sign, match.rank = i, 1.0 if forward else -1.0, float(i)
        if sensor.reduce == kinds.NEAREST:
            match.rank = contact.distance
        elif sensor.reduce == kinds.STRONGEST:
            match.rank = -norm(outcome.linear)
    return count


@formula
def _contact_frame(contact: Contact, a: Shape, b: Shape) -> Mat3:
    """MuJoCo's: the normal, and a tangent near the world's y or z, or along a lying capsule."""
    normal = contact.normal
    near = select(abs(normal.y) < 0.5, EYE.y, EYE.z)
    lying = (a.kind == PLANE) & (b.kind == CAPSULE) & (norm(cross(b.X_WG.R.z, normal)) > 1e-9)
    near = select(lying, b.X_WG.R.z, near)
    tangent = normalized(near - normal * dot(normal, near))
    return Mat3(normal, tangent, cross(normal, tangent))


@formula
def _motion(w: World, shape: Shape, point: Vec3, k: int) -> Spatial:
    link = w.links[shape.link]
    return moved_to(lane(link.V, k), point - lane(origin(w, link), k))


@kernel
def _report_each(
    group: Sensors, search: Search, sensor: Sensor, matches: Array[Match], k: int
) -> None:
    """Forces and velocities are those of the second side, in the frame of the contact."""
    w, collider, at = group.world, search.collider, sensor.at
    for _ in range(min(sensor.slots, len(matches))):
        best = matches[0]
        for match in matches:
            if match.rank < best.rank:
                best = match
        best.rank, sign = math.inf, best.sign
        contact, outcome = collider.contacts[best.contact], search.outcomes[best.contact]
        a, b = collider.shapes[contact.shape1], collider.shapes[contact.shape2]
        R = _contact_frame(contact, a, b)
        # seen from the other side, the frame makes half a turn about its third axis
        R = Mat3(R.x * sign, R.y * sign, R.z)
        wrench = Spatial(R.T @ outcome.angular, R.T @ outcome.linear) * (sign / w.h)
        distance = contact.distance + contact.margin
        at = _report(group, sensor, k, at, len(matches), wrench, distance, contact.point, R)
        if sensor.data >= kinds.LINVEL:
            V = (_motion(w, b, contact.point, k) - _motion(w, a, contact.point, k)) * sign
            at = report_vector(group.values, k, at, sensor.data & kinds.LINVEL, R.T @ V.linear)
            at = report_vector(group.values, k, at, sensor.data & kinds.ANGVEL, R.T @ V.angular)


@kernel
def _report_net(
    group: Sensors, search: Search, sensor: Sensor, matches: Array[Match], k: int
) -> None:
    """The sum on the second side, in world axes, about the force-weighted mean of the points."""
    contacts, weight, centre = search.collider.contacts, 0.0, ZERO
    for match in matches:
        size = norm(search.outcomes[match.contact].linear)
        weight, centre = weight + size, centre + contacts[match.contact].point * size
    centre, force, torque = centre / max(weight, 1e-300), ZERO, ZERO
    for match in matches:
        outcome, lever = search.outcomes[match.contact], contacts[match.contact].point - centre
        force += outcome.linear * match.sign
        torque += (outcome.angular + cross(lever, outcome.linear)) * match.sign
    wrench = Spatial(torque, force) / group.world.h
    _report(group, sensor, k, sensor.at, len(matches), wrench, 0.0, centre, EYE)


@kernel(inline=False)
def _report(
    group: Sensors,
    sensor: Sensor,
    k: int,
    at: int,
    found: int,
    wrench: Spatial,
    distance: float,
    point: Vec3,
    R: Mat3,
) -> int:
    values, data = group.values, sensor.data
    at = report(values, k, at, data & kinds.FOUND, float(found))
    at = report_vector(values, k, at, data & kinds.FORCE_DATA, wrench.linear)
    at = report_vector(values, k, at, data & kinds.TORQUE, wrench.angular)
    at = report(values, k, at, data & kinds.DIST, distance)
    at = report_vector(values, k, at, data & kinds.POS, point)
    at = report_vector(values, k, at, data & kinds.CONTACT_NORMAL, R.x)
    return report_vector(values, k, at, data & kinds.TANGENT, R.y)
