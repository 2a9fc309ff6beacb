"""From the colliders' contacts to rows, and from the rows' impulses back to forces.

The worlds of a block have different contacts. Each pair of links gets as many rows as any world
needs there, and the pairs are kept in the order of their links, so that every sum over a world's
rows has the same order whatever its neighbours are.
"""

from __future__ import annotations

import math
from typing import Any

from brachia.engine.collision.detection import Detection, Outcome, Search, search, travel
from brachia.engine.collision.records import Contact
from brachia.engine.constraints.pairs import IMMOVABLE, add_pair, inverse_masses, ordered
from brachia.engine.constraints.problem import (
    UNILATERAL,
    BodyRow,
    Pair,
    begin_row,
    times_mu,
    unbounded,
)
from brachia.engine.constraints.records import JUMP, Constraints
from brachia.engine.constraints.targets import aim_at_gap
from brachia.engine.constraints.warm_start import StoredContact
from brachia.engine.dynamics.kinematics import accelerate, moved_to
from brachia.engine.world import World, origin
from brachia.kernel import (
    Array,
    Fixed,
    Record,
    formula,
    in_lane,
    kernel,
    lane,
    lane_count,
    select,
    span,
    stage,
    value_of,
    with_lane,
)
from brachia.kernel.deferred import Growth, reserve
from brachia.kernel.functions import maximum, minimum
from brachia.kernel.spatial import REST, Spatial, cross_motion, wrench_at
from brachia.kernel.vectors import EYE, ZERO, Vec3, dot, frame_about, norm
from brachia.model.tables import MOCAP

# Gaps this small are left alone [m]. They differ from point to point of a face, and closing them
# would only shift the load about from step to step.
_SETTLED = 1e-7
# A solution that lacks a contact can be wild, and a search that far would find every pair. So each
# goes at most this many times as far as the fastest link went in the last, or as this speed [m/s].
_WIDENING, _WIDENING_SPEED = 4.0, 1.0


class RowRange(Record):
    """The rows of a pair of links."""

    key: int  # its digits are link 1, link 2, and their movers
    count: int
    first: int
    used: int  # by the present world
    settled: bool  # there, every contact that bore a load is still `_SETTLED`


class Contacts(Record):
    """The contacts of a block of worlds."""

    constraints: Constraints
    detection: Detection
    ranges: Fixed[Array[RowRange]]  # by ascending key
    range_growth: Growth
    pairs: int  # they are the problem's first
    other_rows: int  # that the closures will add
    movers: Array[int]  # of each shape, as in `surfaces`; most have 0
    mover_count: int


@stage
def screen_contacts(contacts: Contacts) -> None:
    """A world needs the solver if it has any."""
    attempt = contacts.constraints.attempt
    attempt.needed = select(contacts.detection.found > 0.0, 1.0, attempt.needed)


@stage
def add_contacts(contacts: Contacts) -> None:
    """A row for every contact that could close within the step."""
    c, searches = contacts.constraints, contacts.detection.searches
    w, p, contacts.pairs, rows = c.world, c.problem, 0, contacts.other_rows
    for k in range(lane_count(w)):
        rows += _assign_rows(contacts, searches[k])
    reserve(p.body_pool, rows, p.body_growth)
    reserve(p.pair_pool, contacts.pairs + contacts.other_rows, p.pair_growth)
    for rows_of in span(contacts.ranges, 0, contacts.pairs):
        link1, link2 = divmod(rows_of.key // contacts.mover_count**2, len(w.links))
        rows_of.first = add_pair(w, p, link1, link2, rows_of.count).first
    for row in span(p.body_rows, 0, len(p.body_rows) if lane_count(w) > 1 else 0):
        _clear(row)

    for k in range(lane_count(w)):
        collider, at = searches[k].collider, 0
        _recall(c, searches[k], k)
        _note_settled(contacts, searches[k])
        for i in range(collider.count):
            contact, outcome = collider.contacts[i], searches[k].outcomes[i]
            key, number = divmod(outcome.row, len(collider.contacts))
            at = _find(contacts, key, at)
            outcome.row = contacts.ranges[at].first + number
            settled = _SETTLED if contacts.ranges[at].settled else 0.0
            one, two = collider.shapes[contact.shape1].link, collider.shapes[contact.shape2].link
            on_mocap = w.links[one].kind == MOCAP or w.links[two].kind == MOCAP
            by_mocap = on_mocap and -contact.distance < JUMP * w.h
            _enter(p.body_rows[outcome.row], k, contact, outcome, settled, by_mocap)

    for pair in p.pairs:
        pair.frictional, start, drift = True, pair.twist, _drift(c, pair)
        pair.free, pair.twist = pair.free + drift, start + drift
        for row in span(p.body_rows, pair.first, pair.count):
            _complete(c, pair, row, start)


@kernel
def _assign_rows(contacts: Contacts, world: Search) -> int:
    """Note in each outcome its pair and its number there. Returns how many rows that adds."""
    w, collider, at, added = contacts.constraints.world, world.collider, 0, 0
    reserve(contacts.ranges, contacts.pairs + collider.count, contacts.range_growth)
    ranges = contacts.ranges
    for each in span(ranges, 0, contacts.pairs):
        each.used = 0
    for i in range(collider.count):
        contact, outcome = collider.contacts[i], world.outcomes[i]
        one, two = collider.shapes[contact.shape1].link, collider.shapes[contact.shape2].link
        link1, link2, outcome.sign = ordered(w, one, two)
        key, count = link1 * len(w.links) + link2, contacts.mover_count
        if count > 1:
            one, two = contacts.movers[contact.shape1], contacts.movers[contact.shape2]
            key = key * count**2 + (one * count + two if outcome.sign > 0.0 else two * count + one)
        at = _find(contacts, key, at)
        if at == contacts.pairs or ranges[at].key != key:
            for j in range(contacts.pairs, at, -1):
                later, earlier = ranges[j], ranges[j - 1]
                later.key, later.count, later.used = earlier.key, earlier.count, earlier.used
            ranges[at].key, ranges[at].count, ranges[at].used = key, 0, 0
            contacts.pairs += 1
        outcome.row = key * len(collider.contacts) + ranges[at].used
        ranges[at].used += 1
        if ranges[at].used > ranges[at].count:
            ranges[at].count, added = ranges[at].used, added + 1
    return added


@kernel
def _find(contacts: Contacts, key: int, at: int) -> int:
    """Where a key is or belongs, from a place nearby: contacts come nearly in the keys' order."""
    while at < contacts.pairs and contacts.ranges[at].key < key:
        at += 1
    while at > 0 and contacts.ranges[at - 1].key >= key:
        at -= 1
    return at


@formula
def _clear(row: BodyRow) -> None:
    """What a world that lacks the row has there."""
    row.high = row.error = row.by_mocap = row.restitution = row.rebound_energy = 0.0
    row.lever, row.mu, row.wrench, row.friction = ZERO, ZERO, Spatial(ZERO, EYE.z), REST


@formula
def _enter(
    block_row: BodyRow, k: int, contact: Contact, guess: Outcome, settled: float, by_mocap: bool
) -> None:
    """Put a contact into its lane as the collider has it, with the guessed wrench as `friction`."""
    row, mu, condim = in_lane(block_row, k), contact.friction, contact.condim
    row.high, row.lever = math.inf, contact.point
    row.wrench = Spatial(ZERO, contact.normal * guess.sign)
    row.friction = Spatial(guess.angular, guess.linear) * guess.sign
    row.mu = Vec3(
        *(select(condim > n, x, 0.0) for n, x in zip((1, 3, 4), mu.numbers(), strict=True))
    )
    row.error = select(abs(contact.distance) > settled, contact.distance, 0.0)
    row.by_mocap = select(by_mocap, 1.0, 0.0)
    row.restitution, row.rebound_energy = contact.restitution, guess.rebound_energy


@kernel
def _complete(c: Constraints, pair: Pair, row: BodyRow, start: Spatial) -> None:
    """Make a row of what `_enter` has left."""
    w, normal, mu = c.world, row.wrench.linear, row.mu
    gap, by_mocap, restitution, energy = (
        row.error,
        row.by_mocap,
        row.restitution,
        row.rebound_energy,
    )
    lever = row.lever = row.lever - origin(w, w.links[pair.link2])
    axes, N = frame_about(normal), wrench_at(lever, normal, ZERO)
    tangents = wrench_at(lever, axes.x, ZERO), wrench_at(lever, axes.y, ZERO)
    mobility = inverse_masses(w, pair, (tangents[0], tangents[1], N))
    present = (row.high > 0.0) & (mobility.z > IMMOVABLE) & (c.attempt.needed != 0.0)
    sideways = maximum(mobility.x, mobility.y)
    begin_row(row, UNILATERAL, -1, unbounded(present), maximum(mobility.z, 1e-4 * sideways))
    row.inverse_friction_mass = maximum(1e-6 * row.inverse_mass, mu.x * mu.x * sideways)
    row.friction_mass = 1.0 / row.inverse_friction_mass

    pressing = dot(row.friction.linear, normal)
    guessed = present & (pressing > 0.0) & (c.attempt.cautious == 0.0)
    row.impulse = select(guessed, pressing, 0.0)
    row.friction = select(guessed, times_mu(_reciprocal(mu), normal, row.friction), REST)
    row.wrench, row.direction, row.by_mocap = N, REST, by_mocap
    row.free, row.velocity, row.approach = dot(N, pair.free), dot(N, pair.twist), -dot(N, start)
    aim_at_gap(c, row, gap, energy, restitution)


@formula
def _reciprocal(mu: Vec3) -> Vec3:
    return mu.map(lambda x: select(x > 1e-100, 1.0 / x, 0.0))


@kernel
def _drift(c: Constraints, pair: Pair) -> Spatial:
    """½ h J̇ dq: how the mean relative twist of the step differs from that at its start.

    A gripper moves along arcs and a free box along straight lines, so without this a grasp would
    slip by ½ h times the acceleration each second. It is left out where the bodies turn against
    each other: the point of contact then moves over them, and their own accelerations mislead.
    """
    w = c.world
    one, two = w.links[pair.link1], w.links[pair.link2]
    A = two.A - moved_to(one.A, pair.shift) - cross_motion(moved_to(one.V, pair.shift), two.V)
    still = c.settings.rest_speed + w.h * norm(two.A.angular - one.A.angular)
    held = (norm(pair.twist.angular) <= still) & (c.attempt.cautious == 0.0)
    return select(held, A * (0.5 * w.h), REST)


@kernel
def _note_settled(contacts: Contacts, world: Search) -> None:
    """If one loaded contact of two links is not, all their gaps count.

    Closed alone, it would work against the others.
    """
    collider, at = world.collider, 0
    for each in span(contacts.ranges, 0, contacts.pairs):
        each.settled = True
    for i in range(collider.count):
        contact, outcome = collider.contacts[i], world.outcomes[i]
        if abs(contact.distance) > _SETTLED and dot(outcome.linear, contact.normal) > 0:
            at = _find(contacts, outcome.row // len(collider.contacts), at)
            contacts.ranges[at].settled = False


@kernel
def _recall(c: Constraints, world: Search, k: int) -> None:
    """Give the impulse of each contact of the last step to the nearest one of the same shapes."""
    collider, first, stored = world.collider, 0, value_of(lane(c.warm.header[0].contacts, k))
    for outcome in span(world.outcomes, 0, collider.count):
        outcome.rebound_energy, outcome.linear, outcome.angular = 0.0, ZERO, ZERO
    for old in span(c.warm.contacts, 0, int(stored) if 0 < stored <= len(c.warm.contacts) else 0):
        key, point = _place_of(old, k)
        while first < collider.count and collider.contacts[first].key < key:
            first += 1
        nearest, least, i = -1, math.inf, first
        while i < collider.count and collider.contacts[i].key == key:
            between = collider.contacts[i].point - point
            if dot(between, between) < least:
                nearest, least = i, dot(between, between)
            i += 1
        if nearest >= 0:
            _inherit(world.outcomes[nearest], old, k)


@formula
def _place_of(old: StoredContact, k: int) -> tuple[float, Vec3]:
    return in_lane(old, k).key, in_lane(old, k).point


@formula
def _inherit(outcome: Outcome, stored: StoredContact, k: int) -> None:
    old = in_lane(stored, k)
    energy = old.rebound_energy  # negative at a soft contact
    outcome.rebound_energy = select(energy < 0.0, energy, maximum(outcome.rebound_energy, energy))
    outcome.linear += old.linear
    outcome.angular += old.angular


@stage
def verify_contacts(contacts: Contacts) -> None:
    """A body that has been hit can go further than the search for contacts allowed for."""
    c, d, w, excess = contacts.constraints, contacts.detection, contacts.constraints.world, 0.0
    accelerate(w, w.dq_next)
    for i in d.moving:
        link, envelope = w.links[i], d.envelopes[i]
        if link.last_dof >= 0:
            solved = travel(w, link, envelope, w.dofs[link.last_dof].A)
            excess = maximum(excess, solved - envelope.travel)
    c.attempt.incomplete = select(excess > 1e-6, 1.0, c.attempt.incomplete)


@stage
def widen_contacts(contacts: Contacts) -> None:
    """Search again, as far as the solution so far goes and then some."""
    c, d, w = contacts.constraints, contacts.detection, contacts.constraints.world
    again, margin = c.attempt.incomplete != 0.0, 1.1 + 0.4 * c.attempt.count
    accelerate(w, w.dq_next)
    furthest = w.h * _WIDENING_SPEED
    for i in d.moving:
        furthest = maximum(furthest, d.envelopes[i].travel)
    for i in d.moving:
        link, envelope = w.links[i], d.envelopes[i]
        if link.last_dof >= 0:
            ahead = margin * travel(w, link, envelope, w.dofs[link.last_dof].A)
            ahead = minimum(ahead, _WIDENING * furthest)
            envelope.travel = select(again, maximum(envelope.travel, ahead), envelope.travel)
    search(d, again)


@stage
def finish_contacts(contacts: Contacts) -> None:
    """Turn the impulses into world axes, store them, and sum them by body."""
    c, d, w = contacts.constraints, contacts.detection, contacts.constraints.world
    header = c.warm.header[0]
    for k in range(lane_count(w)):
        collider, stored = d.searches[k].collider, 0
        if lane(c.attempt.needed, k) == 0.0:
            collider.count = 0
            continue
        for i in range(collider.count):
            contact, outcome = collider.contacts[i], d.searches[k].outcomes[i]
            impulse = _read(c.problem.body_rows[outcome.row], k, outcome)
            if impulse > 0.0 or outcome.rebound_energy > 0.0:
                _store(c.warm.contacts[stored], k, contact, outcome)
                stored += 1
                wrench = Spatial(outcome.angular, outcome.linear) / w.h
                _apply(w, d, k, collider.shapes[contact.shape2].body, contact.point, wrench)
                _apply(w, d, k, collider.shapes[contact.shape1].body, contact.point, -wrench)
        header.contacts = with_lane(header.contacts, k, float(stored))
    header.in_use = select(header.contacts > 0.0, 1.0, header.in_use)


@formula
def _read(block_row: BodyRow, k: int, outcome: Outcome) -> float:
    row = in_lane(block_row, k)
    normal = row.wrench.linear
    friction = times_mu(row.mu, normal, row.friction)
    outcome.linear = (normal * row.impulse + friction.linear) * outcome.sign
    outcome.angular, outcome.rebound_energy = friction.angular * outcome.sign, row.rebound_energy
    return row.impulse


@formula
def _store(stored: StoredContact, k: int, contact: Contact, outcome: Outcome) -> None:
    new = in_lane(stored, k)
    new.key, new.rebound_energy, new.point = contact.key, outcome.rebound_energy, contact.point
    new.linear, new.angular = outcome.linear, outcome.angular


@kernel
def _apply(w: World, d: Detection, k: int, body: int, point: Vec3, wrench: Spatial) -> None:
    _add_in_lane(d.forces, k, body, wrench.linear)
    if len(w.external):
        _add_in_lane(w.external, k, body, wrench_at(point, wrench.linear, wrench.angular))


@formula
def _add_in_lane(array: Array[Any], k: int, i: int, value: Vec3 | Spatial) -> None:
    in_lane(array, k)[i] += value
