"""The probability of a trial's responses under causal inference, by adaptive quadrature.

It is an integral over two sensations. `line_quadrature.py` integrates over one cue's noise. Here
Gauss-Legendre panels cover the other's, and are split until their error estimates are small.
Nothing is random, and the result is continuous in its inputs.
"""

from math import exp, hypot, inf, isnan, nan, pi, sqrt
from typing import Any

import numpy as np

from reafference.engine.observers import simd
from reafference.engine.observers.breakpoints import breakpoints
from reafference.engine.observers.line_quadrature import (
    Case,
    Quadratic,
    Reported,
    gauss_rule,
    inner_integral,
)
from reafference.engine.observers.simd import WIDTH, jitable, total, vector
from reafference.engine.protocol import Array
from reafference.machine_code import jit

# The noises (t, o) at which a quadratic is given.
STENCIL = np.array([[0.0, 1, -1, 0, 0, 1], [0, 0, 0, 1, -1, 1]])
RULE = gauss_rule(WIDTH)

# The largest error estimates that are accepted, relative to the result. Gauss-Legendre quadrature
# is exact to twice the degree that the estimate measures, so the true error is far smaller; less so
# in the outer integral, whose integrand may not be smooth.
OUTER_TOLERANCE, INNER_TOLERANCE = 1e-3, 2e-3
MOST_PANELS = 256
LEAST_CURVATURE = 1e-12  # of the log odds along a line, since it is divided by


@jit(error_model="numpy")
def integrate(
    values: Array,
    reported: Array,
    same: Array,
    report_sd: Array,
    floor: Array,
    averaging: bool,
    matching: bool,
    power: int,
) -> Array:
    """The density of the responses, as [row, set]; or a moment of the first cue's estimate.

    values[quantity, point, row, set] holds the two one-cue estimates, the fused one and the log
    odds at the STENCIL. reported[row, cue] is a `Reported`, and same[row] is 0, 1 or NaN. Errors
    are judged against the result plus floor[row, set].
    """
    out, panels = np.empty(floor.shape), np.empty((MOST_PANELS, 7))
    for i, j in np.ndindex(out.shape):
        first, second = _quadratic(values, 0, i, j), _quadratic(values, 1, i, j)
        spread = hypot(first.t, second.o)
        noise = max(float(report_sd[j]), 1e-5 * spread)  # noiseless pointing is a delta function
        of_first = Reported(reported[i, 0, 0], reported[i, 0, 1], reported[i, 0, 2])
        of_second = Reported(reported[i, 1, 0], reported[i, 1, 1], reported[i, 1, 2])
        side = 0 if isnan(same[i]) else 1 if same[i] else -1
        # A response far in the tails owes its probability to rare noise, so look farther for it.
        for radius in 6.0, 12.0, 36.0:
            case = Case(
                first, second, _quadratic(values, 2, i, j), _quadratic(values, 3, i, j),
                of_first, of_second, noise, averaging, side, matching, power, radius,
            )  # fmt: skip
            out[i, j] = _trial(case, floor[i, j], panels)
            enough = 1e3 * exp(-(radius**2) / 2) / hypot(spread, noise) ** _reports(case)
            if power or out[i, j] + floor[i, j] > enough:
                break
    return out


@jitable
def _trial(c: Case, floor: float, panels: Array) -> float:
    """Averaging is one integral. Otherwise each number of sources has its own, and is linear."""
    if c.averaging:
        scale = (sqrt(2 * pi) * c.report_sd) ** _reports(c)
        return _outer_integral(_oriented(c), floor * scale, panels) / scale
    result = 0.0
    for side in 1, -1:
        if side == -c.side:
            continue
        own, other = (c.fused, c.fused) if side > 0 else (c.own, c.other)
        case = Case(
            own, other, c.fused, c.odds, c.of_own, c.of_other,
            c.report_sd, c.averaging, side, c.matching, c.power, c.radius,
        )  # fmt: skip
        case, first = _given(_swapped(case))
        case, second = _given(_swapped(case))
        density, rest = first * second, floor + abs(result)
        if density > 1e-9 * rest:
            result += density * _outer_integral(_oriented(case), rest / density, panels)
    return result


@jitable
def _reports(case: Case) -> int:
    return 2 - isnan(case.of_own.report) - isnan(case.of_other.report)


@jitable
def _oriented(case: Case) -> Case:
    """Lines do best to run across whatever is sharp: a report, a limit, or else the log odds."""
    other = _swapped(case)
    return other if not case.power and _steepness(other) > _steepness(case) else case


@jitable
def _steepness(case: Case) -> tuple[int, float]:
    if not isnan(case.of_own.report):
        return 2, case.own.t
    slope = 0.0
    for reported, estimate in (case.of_own, case.own), (case.of_other, case.other):
        if reported.low > -inf or reported.high < inf:
            slope = max(slope, abs(estimate.t))
    return (1, slope) if slope else (0, -case.odds.tt)


@jitable
def _given(c: Case) -> tuple[Case, float]:
    """The case given the report of a linear own estimate, and that report's density.

    The noises are Gaussian still, and are made standard again by shrinking them along the slope.
    """
    if isnan(c.of_own.report):
        return c, 1.0
    t, o, error = c.own.t, c.own.o, c.of_own.report - c.own.at
    variance = t * t + o * o + c.report_sd**2
    step, shrink = error / variance, 1 / (variance + c.report_sd * sqrt(variance))
    frame = step * t, step * o, 1 - shrink * t * t, -shrink * t * o, 1 - shrink * o * o
    case = Case(
        _moved(c.own, frame), _moved(c.other, frame), _moved(c.fused, frame), _moved(c.odds, frame),
        Reported(nan, c.of_own.low, c.of_own.high), c.of_other,
        c.report_sd, c.averaging, c.side, c.matching, c.power, c.radius,
    )  # fmt: skip
    return case, exp(-step * error / 2) / sqrt(2 * pi * variance)


@jitable
def _swapped(c: Case) -> Case:
    """The same case with the cues' roles exchanged."""
    frame = 0.0, 0.0, 0.0, 1.0, 0.0
    return Case(
        _moved(c.other, frame), _moved(c.own, frame), _moved(c.fused, frame), _moved(c.odds, frame),
        c.of_other, c.of_own,
        c.report_sd, c.averaging, c.side, c.matching, c.power, c.radius,
    )  # fmt: skip


@jitable
def _moved(s: Quadratic, frame: Any) -> Quadratic:
    """The quadratic over new noises, where the old are (t0, o0) + [[a, b], [b, c]] @ the new."""
    t0, o0, a, b, c = frame
    t, o = s.t + 2 * s.tt * t0 + s.to * o0, s.o + 2 * s.oo * o0 + s.to * t0
    return Quadratic(
        s.at + ((s.t + t) * t0 + (s.o + o) * o0) / 2,
        a * t + b * o,
        b * t + c * o,
        min(s.tt * a * a + s.to * a * b + s.oo * b * b, -LEAST_CURVATURE),
        2 * s.tt * a * b + s.to * (a * c + b * b) + 2 * s.oo * b * c,
        s.tt * b * b + s.to * b * c + s.oo * c * c,
    )


@jitable
def _quadratic(values: Array, quantity: int, i: int, j: int) -> Quadratic:
    v = values[quantity, :, i, j]
    t, o = (v[1] - v[2]) / 2, (v[3] - v[4]) / 2
    if quantity < 3:
        return Quadratic(v[0], max(t, 0.0), max(o, 0.0), 0.0, 0.0, 0.0)
    tt, oo = (v[1] + v[2]) / 2 - v[0], (v[3] + v[4]) / 2 - v[0]
    return Quadratic(v[0], t, o, min(tt, -LEAST_CURVATURE), v[5] - v[1] - (v[3] - v[0]), oo)


@jitable
def _outer_integral(case: Case, floor: float, panels: Array) -> float:
    """Each panel is a row: start, stop, inner pieces, share, value, and outer and inner errors.

    A panel hands its share to finer ones gradually as its errors grow, so the result never jumps.
    """
    count, result, start, places = 0, 0.0, -case.radius, breakpoints(case)
    while start < case.radius:
        stop = case.radius
        for place in places:
            stop = place if start < place < stop else stop
        panels[count, 0], panels[count, 1], panels[count, 2], panels[count, 3] = start, stop, 1, 1
        count, start = count + 1, stop

    measured = judged = 0
    while judged < count:
        while measured < count:
            result += _measure(case, panels[measured])
            measured += 1
        panel, judged = panels[judged], judged + 1
        start, stop, pieces, share = panel[0], panel[1], panel[2], panel[3]
        excess = share * max(panel[5], panel[6]) / (abs(result) + floor + 1e-290) - 1
        if excess > 0 and count + 2 <= MOST_PANELS:
            share *= min(excess, 1.0)
            result -= share * panel[4]
            parts = 2 if panel[5] > panel[6] else 1
            for part in range(parts):
                finer, width = panels[count], (stop - start) / parts
                finer[0], finer[1] = start + part * width, start + (part + 1) * width
                finer[2], finer[3], count = min(pieces * (3 - parts), 64), share, count + 1
    return result


@jitable
def _measure(case: Case, panel: Array) -> float:
    """Fill in a panel's value and error estimates, and return its share of the value."""
    width = panel[1] - panel[0]
    o = panel[0] + width * vector(RULE[0])
    value, error = inner_integral(case, o, int(panel[2]))
    density = simd.exp(-0.5 * o * o) * (width / sqrt(2 * pi))
    value = value * density
    panel[4] = total(value * vector(RULE[1]))
    panel[5] = (
        hypot(total(value * vector(RULE[2])), total(value * vector(RULE[3]))) / OUTER_TOLERANCE
    )
    panel[6] = total(error * density * vector(RULE[1])) / INNER_TOLERANCE
    return panel[3] * panel[4]
