"""A test of minimum-variance cue integration (Ghahramani, Wolpert & Jordan 1997, eqs. 6 and 7)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names, check_share
from reafference.inference.regression import regress
from reafference.theory.fusion import fuse
from reafference.trials.cells import label
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.person_arrays import counted
from reafference.trials.reading.admission import admit
from reafference.trials.validate import validate

FEWEST, DRAWS = 10, 2000  # trials in a condition; Monte Carlo draws for the intervals
Condition = tuple[str, ...]  # the response, or "" for a cue alone, and then the cues
Estimate = tuple[Array, Array | None]  # variance[draw] and weights[draw, cue]; draw 0 is the best


def optimality(
    trials: pd.DataFrame,
    by: str | Sequence[str] = (),
    *,
    report_sd: float = 0,
    level: float = 0.95,
) -> pd.DataFrame:
    """Test whether trials with several cues follow optimally from the trials with one.

    No model is fitted. Each condition's variance and cue weights are estimated by regression
    (probit, for left-or-right responses), with a lapse rate for each person. The single-cue
    variances then give the minimum-variance prediction for each combination of cues (Ghahramani,
    Wolpert & Jordan 1997, eqs. 6 and 7). A condition needs at least 10 trials.

    Args:
        trials: A localisation table that has each cue alone and the cues together.
        by: Further columns, such as a position, within whose levels to test. By default, none.
        report_sd: The SD of pointing noise, if it is known, in the responses' units. Its variance
            is subtracted from each condition's. It is 0 by default.
        level: The confidence level of the intervals, 0.95 by default.

    Returns:
        A table with a row for each `subject`, `response`, `condition` and `quantity`, which is the
        variance or a cue's weight. `predicted` and `observed` each have a `_low` and a `_high`, and
        `p` is two-sided, for their difference. A weight is not observed unless the cues conflict.
    """
    table, keys = validate(admit(trials)), ["subject", *([by] if isinstance(by, str) else by)]
    check_names("column", keys, table.columns)
    if kind_of(table) != "localisation":
        raise InputError("The test needs a localisation table, with a cue_ column for each sense.")
    check_share("level", level)
    if not report_sd >= 0:
        raise InputError(f"report_sd must be 0 or more, not {report_sd!r}.")
    rows = [
        dict(zip(keys, key, strict=True)) | names | _verdict(predicted, observed, log, level)
        for key, own in _answers(table).groupby(keys, sort=False)
        for names, predicted, observed, log in _tests(own, stimuli_of(table), report_sd)
    ]
    if not rows:
        raise InputError(
            f"The test needs at least {FEWEST} trials with several cues, and as many with each of "
            "those cues alone at the same reliability and with the same kind of response."
        )
    return pd.DataFrame(rows)


def conditions(table: pd.DataFrame) -> pd.DataFrame:
    """For each row and cue_ column, the cue's name and level, as visual[low], or "" if absent."""
    named = {}
    for column in stimuli_of(table):
        cue = column.removeprefix("cue_")
        levels = table.get(f"reliability_{cue}", pd.Series(np.nan, table.index)).astype(object)
        names = cue + levels.map(lambda level: "" if pd.isna(level) else f"[{label(level)}]")
        named[column] = names.where(table[column].notna(), "")
    return pd.DataFrame(named)


def _answers(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each pointing or left-or-right response."""
    table = table.assign(_shown=list(conditions(table).itertuples(index=False, name=None)))
    names = [name for name in responses_of(table) if name != "same"]
    each = [table.assign(_response=name, _value=counted(table, name)) for name in names]
    answers = pd.concat(each or [table.assign(_response="", _value=np.nan)])
    return answers.dropna(subset="_value").sort_index()


def _tests(
    answers: pd.DataFrame, cues: list[str], report_sd: float
) -> Iterator[tuple[dict[str, str], Array, Array, bool]]:
    for sides, kind in answers.groupby(answers["_response"].str.startswith("right")):
        # A cue alone is one condition, whichever column holds its response.
        alone = kind["_shown"].map(lambda shown: sum(map(bool, shown)) == 1)
        groups = kind.groupby([kind["_response"].mask(alone, ""), "_shown"])
        found = _estimates(
            {
                (response, *filter(None, shown)): (
                    rows[cues].dropna(axis=1).to_numpy(),
                    rows["_value"].to_numpy(),
                )
                for (response, shown), rows in groups
                if len(rows) >= FEWEST and any(shown)
            },
            bool(sides),
            report_sd,
        )
        for (response, *present), (variance, weights) in found.items():
            if not response or any(("", cue) not in found for cue in present):
                continue
            variances = np.column_stack([found["", cue][0] for cue in present])
            best = fuse(np.zeros(len(present)), variances)
            names = {"response": response, "condition": " + ".join(present)}
            yield names | {"quantity": "variance"}, best.variance, variance, True
            for k, cue in enumerate(present):
                # Cues that never conflict do not show their weights.
                seen = np.full(DRAWS, np.nan) if weights is None else weights[:, k]
                quantity = f"weight of {cue.partition('[')[0]}"
                yield names | {"quantity": quantity}, best.weights[:, k], seen, False


def _estimates(
    conditions: Mapping[Condition, tuple[Array, Array]], sides: bool, report_sd: float
) -> dict[Condition, Estimate]:
    """From each one's positions[trial, cue] and responses."""
    if len(conditions) < 3:  # two cues alone and together
        return {}
    designs = [(_predictors(positions), values) for positions, values in conditions.values()]
    reach = max(
        2 * np.abs(positions - positions.mean()).max() for positions, _ in conditions.values()
    )
    guess_range = max(2 * reach, np.ptp(np.concatenate([values for _, values in designs]))) or 1.0
    drawn = regress(designs, None if sides else guess_range, DRAWS, np.random.default_rng(0))
    return {
        condition: _estimate(X, draws, sides, report_sd)
        for condition, (X, _), draws in zip(conditions, designs, drawn, strict=True)
    }


def _predictors(positions: Array) -> Array:
    """The cues' centre, or 0 if it never moves; a constant; and their conflicts, if they vary."""
    centre = positions.mean(1)
    conflict, size = (positions - centre[:, None])[:, :-1], np.abs(positions).max() or 1.0
    moved = np.ptp(centre) > 1e-9 * size
    X = np.column_stack([(centre - centre.mean()) * moved, np.ones(len(centre)), conflict])
    conflicting = np.linalg.matrix_rank(X[:, 1 - moved :], 1e-9 * size) == X.shape[1] - 1 + moved
    return X if conflicting else X[:, :2]


def _estimate(X: Array, draws: Array, sides: bool, report_sd: float) -> Estimate:
    """Variance is in the stimulus's units, whatever the gain."""
    noise = 1.0 if sides else (np.exp(draws[:, -1]) - report_sd**2).clip(1e-12)
    # Unless the cues' centre moves, the gain cannot be measured and is taken to be 1.
    gain = draws[:, 0] if X[:, 0].any() else np.full(DRAWS, np.inf if sides else 1.0)
    variance = (noise / (gain**2 + 1e-100)).clip(1e-100)
    if X.shape[1] == 2:
        return variance, None
    slopes = np.column_stack([draws[:, 2 : X.shape[1]], np.zeros(DRAWS)]) / (gain[:, None] + 1e-100)
    return variance, slopes - slopes.mean(1, keepdims=True) + 1 / slopes.shape[1]


def _verdict(predicted: Array, observed: Array, log: bool, level: float) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, draws in ("predicted", predicted), ("observed", observed):
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        row |= {name: draws[0], f"{name}_low": low, f"{name}_high": high}
    gap = np.log(observed / predicted) if log else observed - predicted
    error = np.ptp(np.quantile(gap, norm.cdf([-1, 1]))) / 2
    return row | {"p": 2 * norm.sf(abs(gap[0]) / (error + 1e-100))}
