"""The inner integral of causal inference, by Gauss-Legendre quadrature along lines.

Each cue's sensory noise is a standard normal variable. Along a line one of them, t, varies and the
other, o, is fixed. There the one-cue ("alone") and fused estimates are linear in t, and the log
odds of one source are a parabola that opens downwards. So every response confines t to intervals
whose ends can be found, and the integrand is smooth between them, however sharp the response.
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
    """Gauss-Legendre nodes on (0, 1), their weights, and two rows of weights for an error estimate.

    Those rows are null rules: they give the integrand's coefficients on the two highest Legendre
    polynomials that the nodes can resolve, which are small if the integrand is resolved well.
    """
    nodes, weights = legendre.leggauss(count)
    highest = legendre.legvander(nodes, count - 1).T[-2:] * sqrt(2 * count)
    return np.array([nodes + 1, weights, *(weights * highest)]) / 2


RULE = gauss_rule(24)


class Quadratic(NamedTuple):
    """A quadratic in the two standard normal noises, by the coefficient of each term."""

    at: float
    t: float
    o: float
    tt: float
    to: float
    oo: float


class Reported(NamedTuple):
    """What responses say of an estimate: a noisy `report` or NaN, and limits that it lay within."""

    report: float
    low: float
    high: float


class Case(NamedTuple):
    """One integral. `own` is the estimate of the cue that varies along the lines.

    `odds` are the log odds of one source. With model `averaging`, each estimate moves towards the
    fused one by the posterior. `side` is 1 to count only one source, -1 only two, or 0 both; with
    probability `matching`, each counts by its probability. The integrand is multiplied by the own
    estimate to the `power`, which gives its moments.
    """

    own: Quadratic
    other: Quadratic
    fused: Quadratic
    odds: Quadratic
    of_own: Reported
    of_other: Reported
    report_sd: float
    averaging: bool
    side: int
    matching: bool
    power: int
    radius: float  # the integral is truncated at so many SDs


class Lines(NamedTuple):
    """A case at several values of o: each estimate at t = 0, and the log odds with their slope."""

    own: Vector
    other: Vector
    fused: Vector
    odds: Vector
    odds_t: Vector


@jitable
def inner_integral(case: Case, o: Vector, pieces: int) -> tuple[Vector, Vector]:
    """The integral over t on each line, and an estimate of its quadrature error."""
    odds, radius, lines = case.odds, case.radius, _lines(case, o)
    low, high = limits(case.of_own, radius * case.report_sd)
    # The other cue's limits can cut two holes from what is allowed, and "two sources" a third.
    left, right = vector(-radius), vector(radius)
    lower, upper, middle = (left, left), (right, right), (right, right)
    if case.averaging:
        first = left if low == -inf else _own_at(case, lines, low)
        last = right if high == inf else _own_at(case, lines, high)
        if case.of_other.low > -inf:
            first, last, lower = _limited(case, lines, case.of_other.low, -1, first, last)
        if case.of_other.high < inf:
            first, last, upper = _limited(case, lines, case.of_other.high, 1, first, last)
    else:
        first, last = _strip(lines.own, case.own.t, low, high, left, right)
        reported = case.of_other
        first, last = _strip(lines.other, case.other.t, reported.low, reported.high, first, last)
    if case.side and not case.matching:
        peak = lines.odds_t * (-0.5 / odds.tt)
        half = sqrt(max(peak * peak - lines.odds * (1 / odds.tt), 0))
        if case.side > 0:
            first, last = max(first, peak - half), min(last, peak + half)
        else:
            middle = peak - half, peak + half

    value, error = vector(0), vector(0)
    for start, stop in (first, min(last, middle[0])), (max(first, middle[1]), last):
        for a, b in (left, lower[0]), (lower[1], upper[0]), (upper[1], right):
            a, b = max(a, start), min(b, stop)
            if total(a < b):
                part, part_error = _between(case, lines, a, max(a, b), pieces)
                value, error = value + part, error + part_error
    return value, error


@jitable
def limits(reported: Reported, margin: float) -> tuple[float, float]:
    """Where an estimate may lie, if its report missed it by no more than `margin`."""
    if isnan(reported.report):
        return reported.low, reported.high
    return max(reported.low, reported.report - margin), min(reported.high, reported.report + margin)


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
    if isnan(reports[0]) and isnan(reports[1]) and not (case.matching or case.power):
        return normal_between(a, b), vector(0)
    value, error, width, precision = vector(0), vector(0), (b - a) / pieces, case.report_sd**-2
    for piece in range(pieces):
        even, odd = vector(0), vector(0)
        for k in range(RULE.shape[1]):
            t = a + width * (piece + RULE[0, k])
            own, mahalanobis, posterior = (
                lines.own + case.own.t * t,
                t * t,
                _posterior(case, lines, t),
            )
            if case.averaging:
                fused = lines.fused + case.fused.t * t
                own = own + posterior * (fused - own)
                if not isnan(reports[0]):
                    mahalanobis = mahalanobis + (own - reports[0]) * (own - reports[0]) * precision
                if not isnan(reports[1]):
                    residual = lines.other + posterior * (fused - lines.other) - reports[1]
                    mahalanobis = mahalanobis + residual * residual * precision
            integrand = exp(-0.5 * mahalanobis)
            if case.matching:
                integrand = integrand * posterior
            for _ in range(case.power):
                integrand = integrand * own
            value = value + RULE[1, k] * integrand
            even, odd = even + RULE[2, k] * integrand, odd + RULE[3, k] * integrand
        error = error + sqrt(even * even + odd * odd)
    width = width * (1 / sqrt(2 * pi))
    return value * width, error * width


@jitable
def _posterior(case: Case, lines: Lines, t: Vector) -> Vector:
    """Of one source; or of two, if that is what a case of matching counts."""
    sign = 1.0 if case.matching and case.side < 0 else -1.0
    return 1 / (1 + exp(sign * (lines.odds + (lines.odds_t + case.odds.tt * t) * t)))


@jitable
def _strip(at: Vector, slope: float, low: float, high: float, first: Vector, last: Vector) -> Any:
    """The part of (first, last) on which a linear estimate lies from `low` to `high`."""
    a, b = (low - at) * (1 / slope), (high - at) * (1 / slope)
    return max(min(a, b), first), min(max(a, b), last)


@jitable
def _own_at(case: Case, lines: Lines, level: float) -> Vector:
    """Where the own estimate reaches `level`.

    It is a posterior mean, so it rises with its own sensation. It lies between the one-cue estimate
    and the fused one.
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
    past, end = side * (lines.other - level) > 0, side * case.radius
    holed = (1 - past) * (a < b)
    first, last = where(past, max(first, a), first), where(past, min(last, b), last)
    return first, last, (where(holed, a, end), where(holed, b, end))


@jitable
def _excursion(case: Case, lines: Lines, level: float) -> tuple[Vector, Vector]:
    """The interval on which fusion pulls the other estimate across `level`."""
    up, peak = lines.other < level, _peak(case, lines, level)
    near = _within(case, (level - lines.fused) * (1 / case.fused.t))
    far = where(up, case.radius, -case.radius)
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
    return min(max(t, -case.radius), case.radius)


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
    """Where an averaged estimate passes `level`, by Newton's method within a shrinking bracket.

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
    """An averaged estimate less `level`, and its slope."""
    posterior, alone = _posterior(case, lines, t), alone + rise * t
    pull = lines.fused + case.fused.t * t - alone
    shift = (1 - posterior) * (lines.odds_t + 2 * case.odds.tt * t) * pull
    return alone + posterior * pull - level, rise + posterior * (case.fused.t - rise + shift)
