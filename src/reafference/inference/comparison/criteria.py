"""Information criteria (AIC and BIC), and the table that compares fits of the same observations."""

from collections.abc import Iterator, Sequence, ValuesView

import numpy as np
import pandas as pd

from reafference.errors import InputError
from reafference.inference.comparison.held_out import cross_validate
from reafference.inference.comparison.left_out import left_out_table
from reafference.inference.comparison.random_effects import random_effects
from reafference.inference.comparison.verdict import verdict
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit


def compare(fits: Sequence[Fit], held_out: bool = False, jobs: Jobs = None) -> pd.DataFrame:
    """Compare models that were fitted to the same observations.

    A model is ruled out if it did worse against some rival than people simulated from its own fit
    would plausibly do (parametric bootstrap cross-fitting). A hierarchical fit is ruled out if a
    rival is reliably better at predicting a person left out. The other columns support that test.
    Totals are over the people whom every model could fit.

    Args:
        fits: A list of `Fit`s of the same responses, people and trials, by one method. "ml" and
            "em" count as one.
        held_out: Whether to cross-validate too. Each of the last five tenths of a person's trials
            is then predicted from a fit to all the trials before it.
        jobs: Where the refits run, as in `rf.fit`.

    Returns:
        A table with a row for each model, lowest BIC first.

        `ruled_out` is the test's verdict, and `p` its p-value after Bonferroni's correction.
        `responses`, `people` and `n` say what was scored, and `parameters` is the number fitted for
        each person. `mse` is the mean over people, and `loglik`, `aic` and `bic` are sums.
        `delta_aic` and `delta_bic` are differences from the best model, and `wins_aic` and
        `wins_bic` count the people for whom each model is best. `frequency` and `protected` are
        those of `rf.random_effects`, with -BIC / 2 as the log evidence.

        Hierarchical fits add `loo`, the summed log predictive density of each person given the
        others. `delta_loo` is its distance from the best, with its standard error in `error_loo`.
        `unreliable_loo` counts the people who sway the fit too much for a good estimate.

        Least squares has no likelihood, so its fits are ranked by `mse`, with `delta_mse` and
        `wins_mse`, and none is ruled out.

        Cross-validation adds `held_out`, the log-likelihood of the predicted trials (for least
        squares, minus their squared error); `delta_held_out`, with its standard error across people
        in `error_held_out`; `wins_held_out`; and `tenths`, the number of tenths of a person's
        trials that could be scored.
    """
    fits = list(fits) if isinstance(fits, Sequence | Iterator | ValuesView) else []
    check_comparable(fits)
    for fit in fits:
        fit.warn()
    return comparison_table(fits, 1, held_out, jobs)


def comparison_table(
    fits: Sequence[Fit], n_comparisons: int, held_out: bool, jobs: Jobs
) -> pd.DataFrame:
    """`compare`, with `p` corrected for this being one of `n_comparisons`."""
    criteria = ["mse"] if fits[0].method == "lsq" else ["aic", "bic"]
    people = by_person(fits, "mse").index
    table = pd.DataFrame(
        {
            "responses": "+".join(fits[0].responses),
            "people": len(people),
            "n": fits[0].table.loc[people, "n"].sum(),
            "parameters": [_parameters(fit, people) for fit in fits],
            "mse": by_person(fits, "mse").mean().array,
        },
        index=pd.Index(list(labelled(fits)), name="model"),
    )
    if fits[0].method != "lsq":
        for column in "loglik", *criteria:
            table[column] = by_person(fits, column).sum()
    for criterion in criteria:
        table[f"delta_{criterion}"] = table[criterion] - table[criterion].min()
        table[f"wins_{criterion}"] = _wins(-by_person(fits, criterion))
    if fits[0].method != "lsq":
        evidence = -by_person(fits, "bic") / 2
        chosen = random_effects(evidence[np.isfinite(evidence.max(axis=1))])
        table[["frequency", "protected"]] = chosen[["frequency", "protected"]]
    if len(posteriors := {k: f.posterior for k, f in labelled(fits).items() if f.posterior}) == len(
        fits
    ):
        table = table.join(left_out_table(posteriors, people))
    tests = verdict(labelled(fits), leader_of(table), n_comparisons, jobs)
    table[["ruled_out", "p"]] = tests[["ruled_out", "p"]]
    if held_out:
        each = {k: fit.remembered(cross_validate, jobs=jobs) for k, fit in labelled(fits).items()}
        folds = pd.DataFrame(each).dropna()
        scores = folds.groupby("subject", observed=True).sum()
        table["held_out"] = scores.sum(min_count=1)
        behind = scores.rsub(scores.iloc[:, scores.sum().argmax()], axis=0)
        table["delta_held_out"] = behind.sum(min_count=1)
        table["error_held_out"] = behind.sem() * len(behind)
        table["wins_held_out"], table["tenths"] = _wins(scores), len(folds) / max(len(people), 1)
    return table.sort_values(criteria[-1], kind="stable")


def criterion_of(table: pd.DataFrame) -> pd.Series:
    """The column of `compare` by which its models rank, lowest first."""
    return table[next(name for name in ("delta_loo", "bic", "mse") if name in table)]


def ranked_by_criterion(table: pd.DataFrame) -> pd.Series:
    return criterion_of(table).sort_values(kind="stable")


def leader_of(table: pd.DataFrame) -> str:
    return criterion_of(table).fillna(np.inf).idxmin()


def _parameters(fit: Fit, people: pd.Index) -> float:
    """The number for each person. Those fitted to everyone are divided among them."""
    if fit.settings.average == "group":  # those that describe one group, shared or not
        return fit.estimates.loc[people].count(axis=1).max()
    together = fit.joint.cells["parameter"] if fit.joint else []
    own = fit.estimates.drop(columns=together).loc[people].count(axis=1).mean()
    return own + (fit.joint.parameters / len(fit.estimates) if fit.joint else 0)


def _wins(scores: pd.DataFrame) -> pd.Series:
    return scores.idxmax(axis=1).value_counts().reindex(scores.columns, fill_value=0)


def by_person(fits: Sequence[Fit], column: str) -> pd.DataFrame:
    """[subject, model], for the people whom every model could fit."""
    columns = {
        label: fit.table.loc[fit.informative, column] for label, fit in labelled(fits).items()
    }
    return pd.DataFrame(columns).dropna()


def labelled(fits: Sequence[Fit]) -> dict[str, Fit]:
    """The fits by model. Those of one model are told apart by their settings, or else by number."""
    ways = [
        (
            fit.targets,
            ", ".join(f"{name} by {formula}" for name, formula in fit.depends_on.items()),
            f"shared {', '.join(fit.settings.share)}" * bool(fit.settings.share),
        )
        for fit in fits
    ]
    names = []
    for fit, own in zip(fits, ways, strict=True):
        alike = [way for other, way in zip(fits, ways, strict=True) if other.name == fit.name]
        telling = [
            mine for mine, *every in zip(own, *alike, strict=True) if mine and len({*every}) > 1
        ]
        names.append(f"{fit.name} ({'; '.join(telling)})" if telling else fit.name)
    return {
        f"{name} #{names[: place + 1].count(name)}" if names.count(name) > 1 else name: fit
        for place, (name, fit) in enumerate(zip(names, fits, strict=True))
    }


def check_comparable(fits: Sequence[Fit]) -> None:
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("compare takes a list of fits. An analysis has its own `comparison`.")
    first = fits[0]
    for other in fits[1:]:
        pair = f"{first.name} and {other.name}"
        if set(other.responses) != set(first.responses):
            shared = [response for response in first.responses if response in other.responses]
            raise InputError(
                f"{pair} were scored on different responses ({'+'.join(first.responses)} against "
                f"{'+'.join(other.responses)}). Refit both with responses={shared}."
            )
        if other.settings.estimator != first.settings.estimator:
            raise InputError(f"{pair} were fitted by different methods. Refit both by one.")
        if other.observations != first.observations:
            raise InputError(
                f"{pair} were scored on different observations. Refit both to one table, with the "
                "same people, masks and averaging."
            )
