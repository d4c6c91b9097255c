"""The chapter's test: do trials with several cues follow from the trials with one?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_ndtr
from scipy.stats import norm

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_names, check_share, naming_options
from reafference.models.fusion import fuse
from reafference.trials.cells import label
from reafference.trials.columns import kind_of, responses_of, stimuli_of
from reafference.trials.door import admit
from reafference.trials.people import counted
from reafference.trials.validate import validate

FEWEST, DRAWS = 10, 2000  # trials in a condition; draws that carry the uncertainty
Estimate = tuple[Array, Array | None]  # variance[draw] and weights[draw, cue]; draw 0 is the best


@naming_options
def optimality(
    trials: pd.DataFrame,
    by: str | Sequence[str] = (),
    *,
    report_sd: float = 0,
    level: float = 0.95,
) -> pd.DataFrame:
    """Predict each combined condition's variance and weights by eqs. 6 and 7, beside the observed.

    There is a row for each subject, response, condition and quantity, with intervals and the
    two-sided `p` of their difference. `by` names further columns to test within. A known
    `report_sd` is taken out of the variance of pointing.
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
    random = np.random.default_rng(0)

    def estimate(rows: pd.DataFrame) -> Estimate:
        positions = rows[cues].dropna(axis=1).to_numpy()
        sides = rows["_response"].iloc[0].startswith("right")
        return _estimate(positions, rows["_value"].to_numpy(), sides, report_sd, random)

    for _, kind in answers.groupby(answers["_response"].str.startswith("right")):
        alone = {
            "".join(shown): estimate(rows)[0]
            for shown, rows in kind.groupby("_shown")
            if sum(map(bool, shown)) == 1 and len(rows) >= FEWEST
        }
        for (response, shown), rows in kind.groupby(["_response", "_shown"]):
            present = list(filter(None, shown))
            if len(present) < 2 or len(rows) < FEWEST or not alone.keys() >= set(present):
                continue
            best = fuse(np.zeros(len(present)), np.column_stack([alone[cue] for cue in present]))
            variance, weights = estimate(rows)
            names = {"response": response, "condition": " + ".join(present)}
            yield names | {"quantity": "variance"}, best.variance, variance, True
            for k, cue in enumerate(present):
                # Cues that never conflict do not show their weights.
                seen = np.full(DRAWS, np.nan) if weights is None else weights[:, k]
                quantity = f"weight of {cue.partition('[')[0]}"
                yield names | {"quantity": quantity}, best.weights[:, k], seen, False


def _estimate(
    positions: Array, values: Array, sides: bool, report_sd: float, random: np.random.Generator
) -> Estimate:
    """Regress the responses on the cues. Variance is in the stimulus's units, whatever the gain."""
    centre = positions.mean(1)
    conflict, size = (positions - centre[:, None])[:, :-1], np.abs(positions).max() or 1.0
    moved = np.ptp(centre) > 1e-9 * size
    # Unless the cues' centre moves, the gain cannot be measured and is taken to be 1.
    X = np.column_stack([centre * moved, np.ones(len(values)), conflict])
    conflicting = np.linalg.matrix_rank(X[:, 1 - moved :], 1e-9 * size) == X.shape[1] - 1 + moved
    X = X if conflicting else X[:, :2]
    best, covariance = _probit(X, values) if sides else _linear(X, values)
    draws = random.multivariate_normal(best, covariance, DRAWS, check_valid="ignore")
    draws[0] = best
    noise = 1.0 if sides else (np.exp(draws[:, -1]) - report_sd**2).clip(1e-12)
    gain = draws[:, 0] if moved else np.full(DRAWS, np.inf if sides else 1.0)
    variance = (noise / (gain**2 + 1e-100)).clip(1e-100)
    if not conflicting:
        return variance, None
    slopes = np.column_stack([draws[:, 2 : X.shape[1]], np.zeros(DRAWS)]) / (gain[:, None] + 1e-100)
    return variance, slopes - slopes.mean(1, keepdims=True) + 1 / positions.shape[1]


def _linear(X: Array, y: Array) -> tuple[Array, Array]:
    """Coefficients and log variance, with a covariance that does not assume Gaussian errors."""
    solver = np.linalg.pinv(X)
    errors = y - X @ solver @ y
    variance = errors @ errors / (len(y) - np.linalg.matrix_rank(X)) + 1e-100
    influence = np.vstack([solver * errors, (errors**2 / variance - 1) / len(y)])
    return np.append(solver @ y, np.log(variance)), influence @ influence.T


def _probit(X: Array, y: Array) -> tuple[Array, Array]:
    size = np.sqrt((X**2).mean(0)) + 1e-100
    signed, ridge = X / size * (2 * y[:, None] - 1), 1e-4  # the ridge keeps perfect answers finite

    def cost(b: Array) -> tuple[float, Array]:
        z = signed @ b
        hazard = np.exp(norm.logpdf(z) - log_ndtr(z))
        return ridge * b @ b / 2 - log_ndtr(z).sum(), ridge * b - hazard @ signed

    best = minimize(cost, np.zeros(X.shape[1]), jac=True).x
    z = signed @ best
    weight = np.exp(2 * norm.logpdf(z) - log_ndtr(z) - log_ndtr(-z))
    information = (signed.T * weight) @ signed + ridge * np.eye(len(best))
    return best / size, np.linalg.inv(information) / np.outer(size, size)


def _verdict(predicted: Array, observed: Array, log: bool, level: float) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, draws in ("predicted", predicted), ("observed", observed):
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        row |= {name: draws[0], f"{name}_low": low, f"{name}_high": high}
    gap = np.log(observed / predicted) if log else observed - predicted
    error = np.ptp(np.quantile(gap, norm.cdf([-1, 1]))) / 2
    return row | {"p": 2 * norm.sf(abs(gap[0]) / (error + 1e-100))}
