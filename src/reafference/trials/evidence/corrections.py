"""Whether people correct their errors on some trials, by comparing linear regressions.

Each reach is regressed on exponential moving averages of the earlier hands and errors (an
autoregressive model with an input), so no particular model of learning is assumed.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.signal import lfilter

from reafference.trials.evidence.view import View
from reafference.trials.runs import Array, Runs

DECAYS = (0.3, 0.75, 0.95)  # of the moving averages; together they stand for any linear learner
SMALL = 5  # degrees, beyond which corrections may not grow with the error
FEWEST, MOST = 50, 25_000  # reaches
CLEAR = 12  # log-likelihood units


class Corrections:
    """Predicts each reach from moving averages of the hand and of the errors that were seen.

    If the prediction is better without some trials' errors, people did not learn from them.
    """

    def __init__(self, view: View, seen: Array, following: Array) -> None:
        self._view, self._seen, self._following = view, seen, following

    def stop_under(self, levels: Mapping[object, Array]) -> list[object]:
        """The levels of a column under which people stop correcting, if they clearly do.

        They are found by forward selection. It starts from pairs, since one level may show little
        while another is still taken to have feedback.
        """
        levels = {value: rows for value, rows in levels.items() if rows.any()}
        if not self._has_enough_data or not levels:
            return []
        own, hand = len(self._hand_history), self._hand[np.isfinite(self._hand)]
        every = np.vstack(
            [hand, self._hand_history, self._error_history, *map(self._errors_on, levels.values())]
        )
        products = every @ every.T

        def rss(chosen: frozenset[int]) -> float:
            """The residual sum of squares without these levels' errors."""
            weights = [1, *(-(level in chosen) for level in range(len(levels)))]
            mix = block_diag(np.eye(1 + own), np.kron(weights, np.eye(len(self._error_history))))
            moments = mix @ products @ mix.T
            slopes = np.linalg.lstsq(moments[1:, 1:], moments[0, 1:], rcond=None)[0]
            return float(moments[0, 0] - moments[0, 1:] @ slopes)

        best, pairs = frozenset[int](), combinations_with_replacement(range(len(levels)), 2)
        steps = list(map(frozenset, pairs))
        while rss(wider := min((best | step for step in steps), key=rss)) < (
            rss(best) * (1 - 6 / len(hand))  # a gain of 3 in the log-likelihood
        ):
            best, steps = wider, [frozenset([level]) for level in range(len(levels))]
        chosen = [value for level, value in enumerate(levels) if level in best]
        stops = chosen and self.stop_on(np.any([levels[value] for value in chosen], 0))
        return chosen if stops else []

    def stop_on(self, rows: Array) -> bool | None:
        """Whether people correct their errors elsewhere but not on `rows`; None if unclear."""
        if not self._has_enough_data or self._is_an_outcome(self._grid(rows * 1.0) == 1):
            return None
        ignored = self._errors_on(rows)
        full, half, none = (
            self._loglik(self._error_history - share * ignored) for share in (0, 0.5, 1)
        )
        if (
            np.sum(none - full) > CLEAR
            and np.sum(none - half) > 0
            and _t_statistic(none - full) > 3
        ):
            return True if self._opposed(self._error_history - ignored) else None
        return False if np.sum(full - none) > CLEAR and np.sum(full - half) > 0 else None

    @cached_property
    def _has_enough_data(self) -> bool:
        view = self._view
        recorded = view.perturbation.any() and np.isfinite(view.hand).sum() >= FEWEST
        return bool(recorded and np.isfinite(self._hand).sum() >= FEWEST)

    def _errors_on(self, rows: Array) -> Array:
        return self._moving_averages(self._errors * (self._grid(rows * 1.0) == 1))

    def _grid(self, values: Array) -> Array:
        """[person, reach], for people from all through the table."""
        rows = np.flatnonzero(self._view.moved)
        people = Runs(self._view.person[rows])
        grid = np.full((len(people.starts), people.lengths.max()), np.nan)
        grid[people.spread(np.arange(len(people.starts))), people.places()] = values[rows]
        return grid[:: -(-grid.size // MOST), :MOST]

    @cached_property
    def _hand(self) -> Array:
        """Less each person's bias at each target, and without outliers."""
        hand = pd.DataFrame(self._grid(self._view.hand).T)
        usual = hand.rolling(7, 1, center=True).median()
        noise = (hand - hand.ffill().shift()).abs().median()
        hand = hand.where((hand - usual).abs() <= (6 * noise).clip(lower=0.2 * usual.abs().max()))
        off = (hand - hand.rolling(9, 1, center=True).mean()).to_numpy().T
        target = np.nan_to_num(self._grid(self._view.numbers("target_angle")))
        own = pd.Series(off.ravel()).groupby([np.indices(off.shape)[0].ravel(), target.ravel()])
        bias = (own.transform("mean") * (own.transform("count") > 8)).fillna(0).to_numpy()
        return (hand - hand.iloc[:10].median()).to_numpy().T - bias.reshape(off.shape)

    @cached_property
    def _filled(self) -> Array:
        return pd.DataFrame(self._hand).ffill(axis=1).fillna(0).to_numpy()

    @cached_property
    def _errors(self) -> Array:
        """[whole or clipped, person, reach]"""
        perturbation, seen, following = (
            np.nan_to_num(self._grid(each * 1.0))
            for each in (self._view.perturbation, self._seen, self._following)
        )
        error = (perturbation + self._filled * following) * seen
        return np.array([error, error.clip(-SMALL, SMALL)])

    @cached_property
    def _error_history(self) -> Array:
        return self._moving_averages(self._errors)

    @cached_property
    def _hand_history(self) -> Array:
        return self._moving_averages(self._filled[None])

    def _moving_averages(self, values: Array) -> Array:
        """[predictor, scored reach]: averages of all that came before."""
        means = np.concatenate([lfilter([0, 1 - decay], [1, -decay], values) for decay in DECAYS])
        return means[:, np.isfinite(self._hand)]

    def _regression(self, errors: Array) -> tuple[Array, Array]:
        """The residuals of one regression for everyone, and the part that the errors explain."""
        design, hand = np.vstack([self._hand_history, errors]), self._hand[np.isfinite(self._hand)]
        slopes = np.linalg.lstsq(design @ design.T, design @ hand, rcond=None)[0]
        return hand - slopes @ design, slopes[len(self._hand_history) :] @ errors

    def _loglik(self, errors: Array) -> Array:
        """Each person's log-likelihood, but for a constant."""
        person = np.nonzero(np.isfinite(self._hand))[0]
        rss = np.bincount(person, self._regression(errors)[0] ** 2)
        return -np.bincount(person) / 2 * np.log(rss + 1e-9)

    def _opposed(self, errors: Array) -> bool:
        """Whether these errors move the hand against them, as they do in anyone who learns."""
        recent = errors[: len(self._errors)].sum(0)
        return bool(self._regression(errors)[1] @ recent < 0)

    def _is_an_outcome(self, inside: Array) -> bool:
        """A hit is marked after the reach, so its error differs from its neighbours'."""
        perturbation = self._grid(self._view.perturbation)
        enters = np.diff(inside * 1) * (np.diff(perturbation) == 0)
        for values in abs(self._hand + perturbation), self._hand:
            signs = (np.sign(np.diff(values)) * enters)[enters != 0]
            signs = signs[~np.isnan(signs)]
            if abs(signs.sum()) > max(0.3 * len(signs), 3.5 * np.sqrt(len(signs))):
                return True
        return False


def _t_statistic(improvements: Array) -> float:
    """A one-sample t statistic across people. With under five, infinite if all improve."""
    if len(improvements) < 5:
        return np.inf if (improvements > 0).all() else 0.0
    return float(
        improvements.mean() / (improvements.std(ddof=1) + 1e-12) * np.sqrt(len(improvements))
    )
