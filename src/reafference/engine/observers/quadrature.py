"""The chance of a trial's responses under causal inference: an integral over two sensations.

`lines.py` integrates over one cue's noise. Here Gauss-Legendre panels cover the other's, and are
split until the result is resolved. Nothing is random, and the result is continuous in its inputs.
"""

from math import exp, hypot, inf, isnan, nan, pi, sqrt
from typing import Any

import numpy as np

from reafference.engine.observers import simd
from reafference.engine.observers.breakpoints import kinks
from reafference.engine.observers.line_quadrature import Case, Surface, Told, along, gauss_rule
from reafference.engine.observers.simd import WIDTH, jitable, total, vector
from reafference.engine.protocol import Array
from reafference.machine_code import jit

# The noises (t, o) at which a quadratic is given.
STENCIL = np.array([[0.0, 1, -1, 0, 0, 1], [0, 0, 0, 1, -1, 1]])
RULE = gauss_rule(WIDTH)

# Ripples that are let pass, as shares of the result. Gauss's rule is exact to twice the degree that
# it can see, so the error is far smaller; less so across the lines, where there may be kinks.
ACROSS, ALONG = 1e-3, 2e-3
MOST_PANELS = 256
BEND = 1e-12  # the least of the log odds along a line, since it is divided by


@jit(error_model="numpy")
def integrate(
    values: Array,
    told: Array,
    same: Array,
    report_sd: Array,
    floor: Array,
    blend: bool,
    soft: bool,
    power: int,
) -> Array:
    """The density of the responses, as [row, set]; or a moment of the first cue's estimate.

    values[quantity, point, row, set] holds the two alone estimates, the fused one and the log odds
    at the STENCIL. told[row, cue] is a `Told`, and same[row] is 0, 1 or NaN. Errors are judged
    against the result plus floor[row, set].
    """
    out, panels = np.empty(floor.shape), np.empty((MOST_PANELS, 7))
    for i, j in np.ndindex(out.shape):
        first, second = _surface(values, 0, i, j), _surface(values, 1, i, j)
        spread = hypot(first.t, second.o)
        noise = max(float(report_sd[j]), 1e-5 * spread)  # a perfect hand has no width to sample
        of_first = Told(told[i, 0, 0], told[i, 0, 1], told[i, 0, 2])
        of_second = Told(told[i, 1, 0], told[i, 1, 1], told[i, 1, 2])
        side = 0 if isnan(same[i]) else 1 if same[i] else -1
        # A response far in the tails owes its chance to rare noise, so look farther for it.
        for reach in 6.0, 12.0, 36.0:
            case = Case(
                first, second, _surface(values, 2, i, j), _surface(values, 3, i, j),
                of_first, of_second, noise, blend, side, soft, power, reach,
            )  # fmt: skip
            out[i, j] = _trial(case, floor[i, j], panels)
            enough = 1e3 * exp(-(reach**2) / 2) / hypot(spread, noise) ** _reports(case)
            if power or out[i, j] + floor[i, j] > enough:
                break
    return out


@jitable
def _trial(c: Case, floor: float, panels: Array) -> float:
    """A blend is one integral. Otherwise each number of sources has its own, and is linear."""
    if c.blend:
        scale = (sqrt(2 * pi) * c.report_sd) ** _reports(c)
        return _across(_turned(c), floor * scale, panels) / scale
    result = 0.0
    for side in 1, -1:
        if side == -c.side:
            continue
        own, other = (c.fused, c.fused) if side > 0 else (c.own, c.other)
        case = Case(
            own, other, c.fused, c.odds, c.of_own, c.of_other,
            c.report_sd, c.blend, side, c.soft, c.power, c.reach,
        )  # fmt: skip
        case, first = _given(_swapped(case))
        case, second = _given(_swapped(case))
        density, rest = first * second, floor + abs(result)
        if density > 1e-9 * rest:
            result += density * _across(_turned(case), rest / density, panels)
    return result


@jitable
def _reports(case: Case) -> int:
    return 2 - isnan(case.of_own.report) - isnan(case.of_other.report)


@jitable
def _turned(case: Case) -> Case:
    """Lines do best to run across whatever is sharp: a report, a limit, or else the log odds."""
    other = _swapped(case)
    return other if not case.power and _steepness(other) > _steepness(case) else case


@jitable
def _steepness(case: Case) -> tuple[int, float]:
    if not isnan(case.of_own.report):
        return 2, case.own.t
    slope = 0.0
    for told, estimate in (case.of_own, case.own), (case.of_other, case.other):
        if told.low > -inf or told.high < inf:
            slope = max(slope, abs(estimate.t))
    return (1, slope) if slope else (0, -case.odds.tt)


@jitable
def _given(c: Case) -> tuple[Case, float]:
    """The case given the report of a straight own estimate, and that report's density.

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
        Told(nan, c.of_own.low, c.of_own.high), c.of_other,
        c.report_sd, c.blend, c.side, c.soft, c.power, c.reach,
    )  # fmt: skip
    return case, exp(-step * error / 2) / sqrt(2 * pi * variance)


@jitable
def _swapped(c: Case) -> Case:
    """The same case with the cues' roles exchanged."""
    frame = 0.0, 0.0, 0.0, 1.0, 0.0
    return Case(
        _moved(c.other, frame), _moved(c.own, frame), _moved(c.fused, frame), _moved(c.odds, frame),
        c.of_other, c.of_own, c.report_sd, c.blend, c.side, c.soft, c.power, c.reach,
    )  # fmt: skip


@jitable
def _moved(s: Surface, frame: Any) -> Surface:
    """The surface over new noises, where the old are (t0, o0) + [[a, b], [b, c]] @ the new."""
    t0, o0, a, b, c = frame
    t, o = s.t + 2 * s.tt * t0 + s.to * o0, s.o + 2 * s.oo * o0 + s.to * t0
    return Surface(
        s.at + ((s.t + t) * t0 + (s.o + o) * o0) / 2,
        a * t + b * o,
        b * t + c * o,
        min(s.tt * a * a + s.to * a * b + s.oo * b * b, -BEND),
        2 * s.tt * a * b + s.to * (a * c + b * b) + 2 * s.oo * b * c,
        s.tt * b * b + s.to * b * c + s.oo * c * c,
    )


@jitable
def _surface(values: Array, quantity: int, i: int, j: int) -> Surface:
    v = values[quantity, :, i, j]
    t, o = (v[1] - v[2]) / 2, (v[3] - v[4]) / 2
    if quantity < 3:
        return Surface(v[0], max(t, 0.0), max(o, 0.0), 0.0, 0.0, 0.0)
    tt, oo = (v[1] + v[2]) / 2 - v[0], (v[3] + v[4]) / 2 - v[0]
    return Surface(v[0], t, o, min(tt, -BEND), v[5] - v[1] - (v[3] - v[0]), oo)


@jitable
def _across(case: Case, floor: float, panels: Array) -> float:
    """Panels are rows of start, stop, pieces along the lines, share, value and two ripples.

    A panel hands its share to finer ones gradually as its ripples grow, so the result never jumps.
    """
    count, result, start, places = 0, 0.0, -case.reach, kinks(case)
    while start < case.reach:
        stop = case.reach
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
    """Fill in a panel's value and ripples, and return its share of the value."""
    width = panel[1] - panel[0]
    o = panel[0] + width * vector(RULE[0])
    value, ripple = along(case, o, int(panel[2]))
    density = simd.exp(-0.5 * o * o) * (width / sqrt(2 * pi))
    value = value * density
    panel[4] = total(value * vector(RULE[1]))
    panel[5] = hypot(total(value * vector(RULE[2])), total(value * vector(RULE[3]))) / ACROSS
    panel[6] = total(ripple * density * vector(RULE[1])) / ALONG
    return panel[3] * panel[4]
