"""The limits of spatial tendons follow their curve, so a swing on a taut rope keeps its energy."""

from __future__ import annotations

from brachia.engine.actuators.transmissions import rate_of
from brachia.engine.constraints.joints import Joints
from brachia.engine.constraints.records import TOUCHING
from brachia.engine.constraints.targets import begin_prediction, correct_curvature
from brachia.engine.constraints.warm_start import ROWS_PER_LIMIT
from brachia.engine.integrators.euler import displace
from brachia.kernel import Array, Real, Record, kernel, run_all, select, span, stage
from brachia.kernel.functions import clip


class Curve(Record):
    """What has been added to the gap at one end of a limit, and the secant method's last point."""

    added: Real
    change: Real  # 0 before there is such a point
    error: Real


class CurvedLimits(Record):
    """The curves of all limits."""

    joints: Joints
    curves: Array[Curve]


@stage
def predict_curves(group: CurvedLimits) -> None:
    """New rows aim along the curve that the present velocity follows, which saves a solve."""
    c = group.joints.constraints
    for curve in group.curves:
        curve.added = curve.change = curve.error = 0.0
    begin_prediction(c)
    _follow_curves(group, c.world.dq)
    for curve in group.curves:
        curve.change = 0.0


@stage
def curve_limits(group: CurvedLimits) -> None:
    """Add to each gap that closes what its tangent misses of the length at the end of the step."""
    _follow_curves(group, group.joints.constraints.world.dq_next)


@kernel
def _follow_curves(group: CurvedLimits, dq: Array[Real]) -> None:
    joints, measured = group.joints, False
    c, w = joints.constraints, joints.constraints.world
    for row in c.problem.joint_rows:
        k = row.slot - c.warm.first_limit
        if not 0 <= k < len(group.curves) or joints.limits[k // ROWS_PER_LIMIT].path < 0:
            continue
        if not measured:
            displace(w, w.q, dq, w.h, joints.end.q)
            run_all(joints.measure_end)
            measured = True
        limit, upper = joints.limits[k // ROWS_PER_LIMIT], k % ROWS_PER_LIMIT
        length, curve = joints.end.transmissions[limit.path].angle, group.curves[k]
        rate = rate_of(span(w.terms, limit.first, limit.count), dq)
        missed = length - (w.transmissions[limit.path].angle + w.h * rate)
        gap = limit.high - length if upper else length - limit.low
        closes = ((row.impulse > 0.0) | (gap < -TOUCHING)) & (row.rebound_energy == 0.0)
        error, before = (-missed if upper else missed) - curve.added, row.free
        slope = select(curve.change != 0.0, (curve.error - error) / curve.change, 1.0)
        correct_curvature(c, row, select(closes, error / clip(slope, 0.5, 2.0), 0.0))
        curve.change, curve.error = (row.free - before) * w.h, error
        curve.added += curve.change
