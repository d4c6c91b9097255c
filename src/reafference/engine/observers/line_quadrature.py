"""Causal inference along lines, on which one cue's noise t varies and the other's, o, is fixed.

On such a line the alone and fused estimates are straight, and the log odds of one source are a
parabola that opens downwards. So every response confines t to intervals whose ends can be found,
and what is left to integrate between them is smooth, however sharp the response.
"""

from math import inf, isnan, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from reafference.engine.observers.simd import (
    Vector,
    exp,
    jitable,
    normal_between,
    total,
    vector,
    where,
)
from reafference.engine.protocol import Array


def gauss_rule(count: int) -> Array:
    """Nodes on (0, 1), their weights, and weights for the two finest ripples that they can see."""
    nodes, weights = legendre.leggauss(count)
    ripples = legendre.legvander(nodes, count - 1).T[-2:] * sqrt(2 * count)
    return np.array([nodes + 1, weights, *(weights * ripples)]) / 2


RULE = gauss_rule(24)


class Surface(NamedTuple):
    """A quadratic in the two standard normal noises, by the coefficient of each term."""

    at: float
    t: float
    o: float
    tt: float
    to: float
    oo: float


class Told(NamedTuple):
    """What responses say of an estimate: a noisy `report` or NaN, and limits that it lay within."""

    report: float
    low: float
    high: float


class Case(NamedTuple):
    """One integral. `own` is the estimate of the cue that varies along the lines.

    With `blend`, each estimate moves towards the fused one by the posterior. `side` is 1 to count
    only one source, -1 only two, or 0 both; if `soft`, each counts by its probability. The
    integrand is multiplied by the own estimate to the `power`, which gives its moments.
    """

    own: Surface
    other: Surface
    fused: Surface
    odds: Surface
    of_own: Told
    of_other: Told
    report_sd: float
    blend: bool
    side: int
    soft: bool
    power: int
    reach: float  # noise is followed for so many SDs


class Lines(NamedTuple):
    """A case at several values of o: each estimate at t = 0, and the log odds with their slope."""

    own: Vector
    other: Vector
    fused: Vector
    odds: Vector
    odds_t: Vector


@jitable
def along(case: Case, o: Vector, pieces: int) -> tuple[Vector, Vector]:
    """The integral over t on each line, and a measure of how poorly its nodes resolved it."""
    odds, reach, lines = case.odds, case.reach, _lines(case, o)
    low, high = limits(case.of_own, reach * case.report_sd)
    # The other cue's limits can cut two holes from what is allowed, and "two sources" a third.
    left, right = vector(-reach), vector(reach)
    lower, upper, middle = (left, left), (right, right), (right, right)
    if case.blend:
        first = left if low == -inf else _own_at(case, lines, low)
        last = right if high == inf else _own_at(case, lines, high)
        if case.of_other.low > -inf:
            first, last, lower = _limited(case, lines, case.of_other.low, -1, first, last)
        if case.of_other.high < inf:
            first, last, upper = _limited(case, lines, case.of_other.high, 1, first, last)
    else:
        first, last = _strip(lines.own, case.own.t, low, high, left, right)
        told = case.of_other
        first, last = _strip(lines.other, case.other.t, told.low, told.high, first, last)
    if case.side and not case.soft:
        peak = lines.odds_t * (-0.5 / odds.tt)
        half = sqrt(max(peak * peak - lines.odds * (1 / odds.tt), 0))
        if case.side > 0:
            first, last = max(first, peak - half), min(last, peak + half)
        else:
            middle = peak - half, peak + half

    value, ripple = vector(0), vector(0)
    for start, stop in (first, min(last, middle[0])), (max(first, middle[1]), last):
        for a, b in (left, lower[0]), (lower[1], upper[0]), (upper[1], right):
            a, b = max(a, start), min(b, stop)
            if total(a < b):
                part, rough = _between(case, lines, a, max(a, b), pieces)
                value, ripple = value + part, ripple + rough
    return value, ripple


@jitable
def limits(told: Told, margin: float) -> tuple[float, float]:
    """Where an estimate may lie, if its report missed it by no more than `margin`."""
    if isnan(told.report):
        return told.low, told.high
    return max(told.low, told.report - margin), min(told.high, told.report + margin)


@jitable
def overshoot(case: Case, o: Vector, level: float) -> Vector:
    """Above zero on each line where fusion pulls the other estimate across `level`."""
    lines = _lines(case, o)
    farthest = _excess(case, lines, lines.other, 0.0, level, _peak(case, lines, level))[0]
    return where(lines.other < level, farthest, -farthest)


@jitable
def _lines(case: Case, o: Vector) -> Lines:
    return Lines(
        case.own.at + case.own.o * o,
        case.other.at + case.other.o * o,
        case.fused.at + case.fused.o * o,
        case.odds.at + (case.odds.o + case.odds.oo * o) * o,
        case.odds.t + case.odds.to * o,
    )


@jitable
def _between(case: Case, lines: Lines, a: Vector, b: Vector, pieces: int) -> tuple[Vector, Vector]:
    reports = case.of_own.report, case.of_other.report
    if isnan(reports[0]) and isnan(reports[1]) and not (case.soft or case.power):
        return normal_between(a, b), vector(0)
    value, ripple, width, precision = vector(0), vector(0), (b - a) / pieces, case.report_sd**-2
    for piece in range(pieces):
        even, odd = vector(0), vector(0)
        for k in range(RULE.shape[1]):
            t = a + width * (piece + RULE[0, k])
            own, misfit, posterior = lines.own + case.own.t * t, t * t, _posterior(case, lines, t)
            if case.blend:
                fused = lines.fused + case.fused.t * t
                own = own + posterior * (fused - own)
                if not isnan(reports[0]):
                    misfit = misfit + (own - reports[0]) * (own - reports[0]) * precision
                if not isnan(reports[1]):
                    error = lines.other + posterior * (fused - lines.other) - reports[1]
                    misfit = misfit + error * error * precision
            height = exp(-0.5 * misfit)
            if case.soft:
                height = height * posterior
            for _ in range(case.power):
                height = height * own
            value = value + RULE[1, k] * height
            even, odd = even + RULE[2, k] * height, odd + RULE[3, k] * height
        ripple = ripple + sqrt(even * even + odd * odd)
    width = width * (1 / sqrt(2 * pi))
    return value * width, ripple * width


@jitable
def _posterior(case: Case, lines: Lines, t: Vector) -> Vector:
    """Of one source; or of two, if that is what a soft case counts."""
    sign = 1.0 if case.soft and case.side < 0 else -1.0
    return 1 / (1 + exp(sign * (lines.odds + (lines.odds_t + case.odds.tt * t) * t)))


@jitable
def _strip(at: Vector, slope: float, low: float, high: float, first: Vector, last: Vector) -> Any:
    """The part of (first, last) on which a straight estimate lies from `low` to `high`."""
    a, b = (low - at) * (1 / slope), (high - at) * (1 / slope)
    return max(min(a, b), first), min(max(a, b), last)


@jitable
def _own_at(case: Case, lines: Lines, level: float) -> Vector:
    """Where the own estimate reaches `level`.

    It is a posterior mean, so it rises with its own sensation, and it lies between two lines.
    """
    alone = _within(case, (level - lines.own) * (1 / case.own.t))
    fused = _within(case, (level - lines.fused) * (1 / case.fused.t))
    start = where(lines.odds + (lines.odds_t + case.odds.tt * fused) * fused > 0, fused, alone)
    below, above = min(alone, fused), max(alone, fused)
    return _crossing(case, lines, lines.own, case.own.t, level, below, above, start)


@jitable
def _limited(case: Case, lines: Lines, level: float, side: int, first: Vector, last: Vector) -> Any:
    """What remains of (first, last), and a hole in it, if the other estimate may not pass `level`.

    Where it is past the level when alone, only fusion can bring it back. Elsewhere only fusion can
    take it past. An empty hole lies at the far end of the line, on the limit's `side`.
    """
    a, b = _excursion(case, lines, level)
    past, end = side * (lines.other - level) > 0, side * case.reach
    holed = (1 - past) * (a < b)
    first, last = where(past, max(first, a), first), where(past, min(last, b), last)
    return first, last, (where(holed, a, end), where(holed, b, end))


@jitable
def _excursion(case: Case, lines: Lines, level: float) -> tuple[Vector, Vector]:
    """The interval on which fusion pulls the other estimate across `level`."""
    up, peak = lines.other < level, _peak(case, lines, level)
    near = _within(case, (level - lines.fused) * (1 / case.fused.t))
    far = where(up, case.reach, -case.reach)
    below, above = where(up, near, peak), where(up, peak, near)
    a = _crossing(case, lines, lines.other, 0.0, level, below, above, near)
    below, above = where(up, far, peak), where(up, peak, far)
    b = _crossing(case, lines, lines.other, 0.0, level, below, above, 0.75 * peak + 0.25 * far)
    return min(a, b), max(a, b)


@jitable
def _peak(case: Case, lines: Lines, level: float) -> Vector:
    """Where the other estimate is across `level`, if it is anywhere.

    That needs odds * |fused - level| to exceed |alone - level|. The product's logarithm is concave,
    so it does on one interval at most, around this peak.
    """
    vertex, spread = lines.odds_t * (-0.5 / case.odds.tt), -0.5 / case.odds.tt
    away = where(lines.other < level, 1, -1)
    gap = away * ((level - lines.fused) * (1 / case.fused.t) - vertex)
    # The positive root of x (x - gap) = spread, without cancellation.
    larger = (abs(gap) + sqrt(gap * gap + 4 * spread)) * 0.5
    return _within(case, vertex + away * where(gap > 0, larger, spread / larger))


@jitable
def _within(case: Case, t: Vector) -> Vector:
    return min(max(t, -case.reach), case.reach)


@jitable
def _crossing(
    case: Case,
    lines: Lines,
    alone: Vector,
    rise: float,
    level: float,
    below: Vector,
    above: Vector,
    t: Vector,
) -> Vector:
    """Where a blended estimate passes `level`, by Newton's method within a shrinking bracket.

    If it is not under the level at `below` and over it at `above`, that end is the answer.
    """
    too_high = _excess(case, lines, alone, rise, level, below)[0] > 0
    too_low = _excess(case, lines, alone, rise, level, above)[0] < 0
    below, above = where(too_low, above, below), where(too_high * (1 - too_low), below, above)
    t, before = where(too_high + too_low, below, t), vector(0)
    for _ in range(60):
        excess, slope = _excess(case, lines, alone, rise, level, t)
        below, above = where(excess < 0, t, below), where(excess < 0, above, t)
        step = -excess / slope
        # Halve the bracket if a step leaves it, or swings back as far as it came.
        inside = (t + step - below) * (t + step - above) < 0
        sound = inside * (step * before > -0.6 * before * before - 1e-300) + (abs(step) < 1e-6)
        before = where(sound, step, 0.5 * (below + above) - t)
        t = t + before
        if not total(abs(before) > 1e-5):
            break
    return t


@jitable
def _excess(
    case: Case, lines: Lines, alone: Vector, rise: float, level: float, t: Vector
) -> tuple[Vector, Vector]:
    """A blended estimate less `level`, and its slope."""
    posterior, alone = _posterior(case, lines, t), alone + rise * t
    pull = lines.fused + case.fused.t * t - alone
    shift = (1 - posterior) * (lines.odds_t + 2 * case.odds.tt * t) * pull
    return alone + posterior * pull - level, rise + posterior * (case.fused.t - rise + shift)
