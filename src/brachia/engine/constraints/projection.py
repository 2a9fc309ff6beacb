"""Each row's condition as an equation, with its residual and its linearisation.

For any ρ > 0, a row holds if and only if F = λ - P(λ - ρ u) = 0, where P projects onto the
admissible impulses (Alart and Curnier 1991). A ρ near the effective mass picks the modes well.
With D the derivative of P, a Newton step solves

    (1 - D + ε D) dλ = -F - D ρ du.

The proximal term ε keeps that regular where rows are redundant, and does not move the solution.
As in Levenberg and Marquardt's method it grows with a contact's error: several that close at once
may contradict each other, and would get huge impulses if they were met exactly.
P can be smoothed over a band of velocities, as by Chen and Harker 1993; see `smoothing`.
"""

from __future__ import annotations

from brachia.engine.constraints.gear_friction import note_load, resolve
from brachia.engine.constraints.problem import (
    BOUNDED,
    EQUALITY,
    GEARED,
    BodyRow,
    Pair,
    Problem,
    Row,
    times_mu,
)
from brachia.engine.dynamics.kinematics import moved_to
from brachia.kernel import Real, any_lane, formula, kernel, run_all, select, span, stage, value_of
from brachia.kernel.functions import clip, maximum, sqrt
from brachia.kernel.spatial import Spatial
from brachia.kernel.vectors import dot

# ρ in effective masses: of most rows; of dry friction, which should stick before it turns round;
# and of a contact's friction. Smoothed, the first is `Problem.rho`.
_RHO, _BOUNDED_RHO, _FRICTION_RHO = 1.5, 0.5, 1.6
_SMOOTHED_FRICTION_RHO = 3.7
_CUTOFF = 0.005  # a smoothed P below this share of the band counts as 0, so far rows cost nothing
# A step leaves this share of a held row's error, and loses as many digits of itself to rounding.
# The step from a guess is large and its error small, so it has the larger share. If it leaves a
# factor, the next few keep that share, so that they can keep the factor.
_FIRST_STEPS = 3
_FIRST_PROXIMAL, _PROXIMAL, _MOST_PROXIMAL = 1e-7, 1e-8, 0.25
_BALANCED_PROXIMAL = 1e-11  # `articulated` can find a joint row's impulse without that loss
_NEW_PROXIMAL = 0.03  # of a contact that has just closed
_NEARLY_RIGHT = 1e-3  # with a smaller share of its impulse wrong, it is met as exactly as any row


@formula
def slip(row: BodyRow, twist: Spatial) -> Spatial:
    """The velocity that a contact's friction opposes, scaled so that their product is a power."""
    return times_mu(row.mu, row.wrench.linear, moved_to(twist, row.lever))


@formula
def trial_impulse(row: Row) -> Real:
    """λ - ρ u."""
    return row.impulse - _RHO * row.mass * row.velocity


@formula
def _smooth_clip(y: Real, radius: Real, band: Real) -> tuple[Real, Real, Real]:
    """P / y, ∂P / ∂y and ∂P / ∂radius, where P is y clipped to ±radius with rounded corners."""
    rounding = 4.0 * band * band + 1e-200
    above = sqrt((y + radius) * (y + radius) + rounding)
    below = sqrt((y - radius) * (y - radius) + rounding)
    first, second = (y + radius) / above, (y - radius) / below
    return 2.0 * radius / (above + below), 0.5 * (first - second), 0.5 * (first + second)


@kernel
def _project(p: Problem, row: Row, rho: Real, smoothed: bool) -> tuple[Real, Real]:
    """P and D of a row."""
    y = row.impulse - rho * row.velocity
    if not smoothed or row.kind == EQUALITY:
        return clip(y, row.low, row.high), select((row.low < y) & (y < row.high), 1.0, 0.0)
    band = rho * p.band
    if row.kind == BOUNDED:
        ratio, slope, _ = _smooth_clip(y, row.high, band)
        return ratio * y, slope
    root = sqrt(y * y + 4.0 * band * band + 1e-200)
    positive = 0.5 * (y + root)
    near = (positive > _CUTOFF * band) & (row.high > 0.0)
    return select(near, positive - _CUTOFF * band, 0.0), select(near, positive / root, 0.0)


@formula
def _linearise(row: Row, rho: Real, P: Real, D: Real, proximal: Real) -> Real:
    """Set a row's defect and stiffness, and return F."""
    F = row.impulse - P
    gain = 1.0 / ((1.0 - D) + D * (proximal + rho * row.compliance))
    row.defect, row.stiffness = -F * gain, gain * D * rho
    return F


@kernel
def _linearise_friction(
    p: Problem, pair: Pair, row: BodyRow, radius: Real, proximal: Real, smoothed: bool
) -> Real:
    """Likewise for friction in a ball whose radius is the normal's P. Returns |F|².

    A step along the cone's tangent leaves the cone. The next starts from the friction put back
    into it, which converges from further away (Chan, Golub and Mulet 1999).
    """
    rho = (_SMOOTHED_FRICTION_RHO if smoothed else _FRICTION_RHO) * row.friction_mass
    most = maximum(row.impulse, 1e-100)
    inside = row.friction * (most / sqrt(maximum(dot(row.friction, row.friction), most * most)))
    y = inside - slip(row, pair.twist) * rho
    size = sqrt(dot(y, y) + 1e-200)
    inverse = 1.0 / size
    if smoothed:
        ratio, slope, by_radius = _smooth_clip(size, radius, p.rho * row.mass * p.band)
    else:
        sticks = size < radius
        ratio, slope = select(sticks, 1.0, radius * inverse), select(sticks, 1.0, 0.0)
        by_radius = 1.0 - slope

    # D has the eigenvalue `slope` along e, and `ratio` across it
    e, F, outside = y * inverse, inside - y * ratio, row.friction - inside
    across = 1.0 / (maximum(1.0 - ratio, 0.0) + proximal * ratio)
    along = 1.0 / (maximum(1.0 - slope, 0.0) + proximal * slope)
    row.direction, row.coupling = e, select(radius > 0.0, along * by_radius, 0.0)
    row.tangential = rho * across * ratio
    row.radial = rho * along * slope - row.tangential
    radial = (across - along) * dot(F, e) + row.coupling * (row.impulse - radius)
    row.friction_defect = e * radial - F * across - outside
    return dot(F + outside, F + outside)


@formula
def _with_error(
    merit: Real, error: Real, squared: Real, inverse_mass: Real, inverse_rho: float
) -> tuple[Real, Real]:
    energy = squared * inverse_mass
    return merit + energy, maximum(error, energy * inverse_mass * (inverse_rho * inverse_rho))


@formula
def _damping(p: Problem, row: Row, P: Real) -> Real:
    """ε of a smoothed row. It grows with the band, and where the row has stayed wrong."""
    row.residual = abs(row.impulse - P) * row.inverse_mass
    error = maximum(row.recent_residual, row.residual)
    size = error + abs(row.impulse) * row.inverse_mass + abs(row.velocity) + 1e-9
    damping = (30.0 * p.band + 0.1 * error) * (1.0 / p.speed) + 0.04 * error / size
    return value_of(clip(p.damping * damping, _PROXIMAL, _MOST_PROXIMAL))


@formula
def _least_damping(p: Problem) -> tuple[Real, Real]:
    """ε of a row between links and of one on joints, unless it is smoothed."""
    early = (p.guessed != 0.0) | ((p.factored != 0) & (p.iteration < _FIRST_STEPS))
    least = select(early, _FIRST_PROXIMAL, _PROXIMAL)
    return least, select(p.balanced != 0, _BALANCED_PROXIMAL, least)


@formula
def _contact_damping(row: BodyRow, P: Real, least: Real) -> Real:
    """ε of a contact that is not smoothed. One that yields needs that much less."""
    wrong = abs(row.impulse - P) / (abs(row.impulse) + P + 1e-9 * row.mass)
    damping = _NEW_PROXIMAL * (wrong - _NEARLY_RIGHT) - _RHO * row.mass * row.compliance
    return value_of(maximum(damping, least))


@stage
def linearise(p: Problem) -> None:
    """Linearise every row, and set the problem's merit and error."""
    linearise_rows(p, False)


@kernel
def linearise_rows(p: Problem, smoothed: bool) -> None:
    """The same, smoothed or not."""
    rho, merit, error = p.rho if smoothed else _RHO, 0.0, 0.0
    least, of_joints = _least_damping(p)
    if len(p.gears):
        p.smoothed = smoothed
        run_all(p.linearise_gears)
        merit, error = p.merit, p.error
    for row in p.joint_rows:
        if row.kind != GEARED:
            own, inverse = rho, 1.0 / rho
            if row.kind == BOUNDED:
                own, inverse = _BOUNDED_RHO, 1.0 / _BOUNDED_RHO
            P, D = _project(p, row, own * row.mass, smoothed)
            proximal = _damping(p, row, P) if smoothed else of_joints
            F = _linearise(row, own * row.mass, P, D, proximal)
            merit, error = _with_error(merit, error, F * F, row.inverse_mass, inverse)
    for pair in p.pairs:
        rubs = pair.frictional and p.frictional
        for each in span(p.body_rows, pair.first, pair.count):
            P, D = _project(p, each, rho * each.mass, smoothed)
            proximal = least
            if smoothed or rubs:
                proximal = _damping(p, each, P) if smoothed else _contact_damping(each, P, least)
            F = _linearise(each, rho * each.mass, P, D, proximal)
            merit, error = _with_error(merit, error, F * F, each.inverse_mass, 1.0 / rho)
            each.acts = any_lane(is_loaded(each))
            if each.acts and rubs:
                squared = _linearise_friction(p, pair, each, P, proximal, smoothed)
                mobility = each.inverse_friction_mass
                merit, error = _with_error(merit, error, squared, mobility, 1.0 / rho)
                if smoothed:
                    each.residual = maximum(each.residual, sqrt(squared) * mobility)
    p.merit, p.error = merit, error


@stage
def linearise_gears(p: Problem) -> None:
    """The same for the rows of gearboxes, whose P is the solution for a link of a guessed mass."""
    merit, error, inverse = 0.0, 0.0, 1.0 / (p.rho if p.smoothed else _RHO)
    for row in p.joint_rows:
        if row.kind == GEARED:
            gear = p.gears[row.gear]
            note_load(row, gear, p.iteration)
            P, D, _, rho = resolve(row, gear, p.iteration)
            proximal = _damping(p, row, P) if p.smoothed else _least_damping(p)[1]
            F = _linearise(row, rho, P, D, select(D > 0.0, proximal, 0.0))
            merit, error = _with_error(merit, error, F * F, row.inverse_mass, inverse)
    p.merit, p.error = merit, error


@formula
def residual_of(merit: Real, error: Real) -> Real:
    """The largest error of a row, as a velocity; NaN if any row's is."""
    return sqrt(error) + 0.0 * merit


@formula
def is_loaded(row: BodyRow) -> bool:
    """Whether a linearised row has an impulse, or is getting one."""
    return (row.stiffness > 0.0) | (row.impulse != 0.0) | (dot(row.friction, row.friction) > 0.0)
