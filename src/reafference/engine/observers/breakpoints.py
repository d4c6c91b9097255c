"""Breakpoints for the outer quadrature: the values of o at which the inner integral is not smooth.

NaN stands for none. A panel that ends at each of them converges fast, follows its inputs smoothly,
and cannot step over a narrow peak. The notation is that of `line_quadrature.py`.
"""

from math import copysign, inf, nan, sqrt
from typing import Any

import numpy as np

from reafference.engine.observers.line_quadrature import Case, Quadratic, limits, overshoot
from reafference.engine.observers.simd import WIDTH, Vector, exp, item, jitable, total, vector

STEPS = np.linspace(0, 1, WIDTH)


@jitable
def breakpoints(case: Case) -> Any:
    margin, own, other, odds = case.radius * case.report_sd, case.own, case.other, case.odds
    (a, b), (c, d) = limits(case.of_own, margin), limits(case.of_other, margin)
    corners = _corner(case, a, c), _corner(case, a, d), _corner(case, b, c), _corner(case, b, d)
    # The boundary between one source and two: where lines touch it, and where limits cut it.
    tangents = _roots(
        odds.to**2 - 4 * odds.tt * odds.oo,
        2 * odds.t * odds.to - 4 * odds.tt * odds.o,
        odds.t**2 - 4 * odds.tt * odds.at if case.side and not case.matching else nan,
    )
    cuts = _cuts(case, own, a) + _cuts(case, own, b) + _cuts(case, other, c) + _cuts(case, other, d)
    low, high = case.of_other.low, case.of_other.high
    alone = (low - other.at) / other.o, (high - other.at) / other.o
    extremes = (
        _tangents(case, low, -1)
        + _tangents(case, low, 1)
        + _tangents(case, high, -1)
        + _tangents(case, high, 1)
    )
    return corners + tangents + cuts + alone + extremes + _steps(case)


@jitable
def _roots(a: float, b: float, c: float) -> tuple[float, float]:
    """Of a x^2 + b x + c."""
    q = -(b + copysign(sqrt(b * b - 4 * a * c), b)) / 2
    return q / a, c / q


@jitable
def _cuts(case: Case, estimate: Quadratic, level: float) -> tuple[float, float]:
    """Where an estimate is at `level` and the odds are even, so that an average is half fused."""
    if case.matching or not case.side or abs(level) == inf:
        return nan, nan
    fused = case.fused if case.averaging else estimate
    t0 = (2 * level - estimate.at - fused.at) / (estimate.t + fused.t)
    return _even(case.odds, t0, -(estimate.o + fused.o) / (estimate.t + fused.t))


@jitable
def _steps(case: Case) -> Any:
    """If one cue is far the sharper, lines run almost along the boundary, and cross it abruptly."""
    odds, fused, reported = case.odds, case.fused, case.of_own
    radius = case.radius if case.side and not case.matching and 50 * odds.tt > odds.oo else nan
    slope = fused.o if case.averaging and fused.o > 5 * fused.t else nan
    limited = (reported.low - fused.at) / slope, (reported.high - fused.at) / slope
    return _even(odds, -radius, 0.0) + _even(odds, radius, 0.0) + limited


@jitable
def _even(s: Quadratic, t0: float, tilt: float) -> tuple[float, float]:
    """Where the log odds are zero, on the line t = t0 + tilt * o."""
    return _roots(
        s.oo + (s.to + s.tt * tilt) * tilt,
        s.o + s.t * tilt + (s.to + 2 * s.tt * tilt) * t0,
        s.at + (s.t + s.tt * t0) * t0,
    )


@jitable
def _corner(case: Case, own: float, other: float) -> float:
    """Where averaging gives both these estimates. There is one such point.

    Given the odds, that is a pair of linear equations. Ever finer grid searches find the odds
    that their solution implies in turn.
    """
    if not (case.averaging and abs(own) + abs(other) < inf):
        return nan
    a, b, f, s = case.own, case.other, case.fused, case.odds
    low, high = -30.0, 30.0
    for _ in range(6):
        guess = low + (high - low) * vector(STEPS)
        odds = exp(guess)
        x, y = own - a.at + odds * (own - f.at), other - b.at + odds * (other - f.at)
        inverse = 1 / (a.t * b.o + odds * (a.t * f.o + b.o * f.t))
        t = (x * b.o + odds * f.o * (x - y)) * inverse
        o = (y * a.t + odds * f.t * (y - x)) * inverse
        implied = s.at + (s.t + s.tt * t + s.to * o) * t + (s.o + s.oo * o) * o
        at = _last(implied > guess)
        low, high = item(guess, at), item(guess, at + 1)
    return item(o, at)


@jitable
def _last(holds: Vector) -> int:
    """The step of a grid on which something that held at first stops holding."""
    return min(max(int(total(holds)) - 1, 0), WIDTH - 2)


@jitable
def _tangents(case: Case, level: float, direction: int) -> tuple[float, float]:
    """Where averaging only just pulls the other estimate to `level`, by grid searches.

    They run one way from where it needs no pull, and look hardest nearby, as the pull may be weak.
    """
    found, start = (nan, nan), (level - case.other.at) / case.other.o
    if not case.averaging or abs(level) == inf or direction * start > case.radius:
        return found
    start = min(max(start, -case.radius), case.radius)
    steps = vector(STEPS)
    grid = start + (direction * case.radius - start) * (steps * steps * steps + 1e-9)
    beyond = overshoot(case, grid, level)
    for k in range(WIDTH - 1):
        if item(beyond, k) * item(beyond, k + 1) < 0:
            fine, values, at = grid, beyond, k
            for _ in range(2):
                fine = item(fine, at) + (item(fine, at + 1) - item(fine, at)) * steps
                values = overshoot(case, fine, level)
                at = _last(values * item(beyond, k) > 0)
            share = item(values, at) / (item(values, at) - item(values, at + 1))
            found = found[1], item(fine, at) + share * (item(fine, at + 1) - item(fine, at))
    return found
