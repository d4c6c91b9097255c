"""Parameter recovery and model recovery: simulate from each model, and fit every model to that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError, check_whole
from reafference.inference.analysis import options_for, response_sets
from reafference.inference.dataset import Dataset
from reafference.inference.fitting import fit
from reafference.inference.formulas.row_level import recoded
from reafference.inference.parameter_values import as_matrix, by_level
from reafference.inference.planning.generating_models import Truth
from reafference.inference.population.regression_effects import regressed
from reafference.inference.results import Fit
from reafference.inference.simulation import simulate
from reafference.spec.model import Model
from reafference.spec.predictors import Varying
from reafference.trials.columns import responses_of
from reafference.trials.person_arrays import counted
from reafference.trials.reading.admission import vouch_for
from reafference.trials.validate import validate

EFFECTS = ["model", "parameter", "term", "true", "estimate", "low", "high", "p"]


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """How well parameters and models were recovered in simulation. `rf.recover` returns one.

    Attributes:
        confusion: The confusion matrix. It has a row for each set of responses and true model, and
            a column for each fitted model, with the proportion of people for whom that had the
            lowest BIC (for least squares, the lowest `mse`).
        parameters: A row for each `model` and `parameter`: the median `true` value; the estimates'
            `bias`, `rmse` and `median_error` (absolute), in the parameter's units; their rank
            `correlation` with the true values, if those differ; and the proportion of fits whose
            status `flagged` it.
        estimates: A row for each `model`, simulated `subject` and `parameter`, with its `true` and
            `fitted` values and whether it was `flagged`.
        effects: Where the fits have formulas or `vary`, `Fit.effects` for each `model`, with the
            `true` effect among the people who were simulated.
        choices: A row for each set of `responses`, `true` model and simulated `subject`, with the
            model that was `chosen`.
        candidates: For each set of responses, the names of the models that were fitted to it.
    """

    estimates: pd.DataFrame
    choices: pd.DataFrame
    candidates: Mapping[str, list[str]]
    effects: pd.DataFrame

    @property
    def parameters(self) -> pd.DataFrame:
        """For each model and parameter, how near the estimates came to the truth."""
        table = self.estimates.assign(error=self.estimates["fitted"] - self.estimates["true"])
        by = table.groupby(["model", "parameter"], sort=False)
        varies = (by["true"].nunique() > 2) & (by["fitted"].nunique() > 2)
        ranked = by[["true", "fitted"]].corr("spearman")["fitted"].xs("true", level=-1)
        return pd.DataFrame(
            {
                "true": by["true"].median(),
                "bias": by["error"].mean(),
                "rmse": by["error"].agg(lambda errors: np.sqrt(np.mean(errors**2))),
                "median_error": by["error"].agg(lambda errors: errors.abs().median()),
                "correlation": ranked.where(varies),
                "flagged": by["flagged"].mean(),
            }
        ).reset_index()

    @property
    def confusion(self) -> pd.DataFrame:
        """For each set of responses and true model, the share of people whom each model won."""
        chosen = self.choices.groupby(["responses", "true"], sort=False)["chosen"]
        shares = chosen.value_counts(normalize=True)
        models = list(dict.fromkeys(self.choices["true"]))
        rows = [(r, true) for r, tried in self.candidates.items() for true in tried]
        table = shares.unstack().reindex(rows, columns=models).fillna(0.0)
        tried = [[model in self.candidates[responses] for model in models] for responses, _ in rows]
        return table.where(np.array(tried))

    def __repr__(self) -> str:
        parameters = self.parameters.round(4).to_string(index=False)
        effects = self.effects.round(4).to_string(index=False) if len(self.effects) else ""
        return f"{self.confusion.to_string(na_rep='')}\n\n{parameters}\n\n{effects}".rstrip()


def recover(
    truths: Mapping[str, Truth], trials: pd.DataFrame, subjects: int, seed: int, **options: Any
) -> Recovery:
    check_whole("subjects", subjects, 2, 100_000)
    check_whole("seed", seed, 0, 2**32)
    trials, models = validate(trials, "The schedule"), [truth.model for truth in truths.values()]
    if options.get("average") == "group":
        raise InputError("Recovery is of individuals. Leave out average='group'.")
    own_options = dict(zip(truths, options_for(models, trials, options), strict=True))
    estimates, effects, choices, candidates = [], [], [], {}
    for place, (name, truth) in enumerate(truths.items()):
        targets = options.get("targets") or truth.options.get("targets")
        people, table = _simulated(truth, trials, subjects, len(truths) * seed + place, targets)
        vouch_for(table)
        for responses, able in response_sets(models, table, options.get("responses"), targets):
            if truth.model not in able:
                continue
            fits = {
                k: fit(t.model, table, **t.refitting(own_options[k] | {"responses": responses}))
                for k, t in truths.items()
                if t.model in able
            }
            scored = "+".join(fits[name].responses)
            scores = pd.DataFrame(
                {k: f.table["mse" if f.method == "lsq" else "bic"] for k, f in fits.items()}
            )
            chosen = scores.dropna().idxmin(axis=1).rename("chosen").reset_index()
            choices.append(chosen.assign(responses=scored, true=name))
            candidates[scored], fullest = list(fits), fits[name]
        if fullest.where(lambda status: status.outcome in ("noiseless", "constant")).all():
            raise InputError(
                f"At these values {name} responds without noise, so it would be recovered far too "
                "well. Give each noise its size, as in --set motor_sd=3."
            )
        true = _as_fitted(Dataset(truth.model, table, (), targets).model, people, fullest)
        estimates.append(_beside(true, fullest).assign(model=name))
        if fullest.depends_on or fullest.settings.between:
            found = fullest.effects().assign(model=name, true=regressed(fullest, true))
            effects.append(found[found["term"] != "Intercept"])
    columns = ["model", "subject", "parameter", "true", "fitted", "flagged"]
    return Recovery(
        pd.concat(estimates, ignore_index=True)[columns],
        pd.concat(choices, ignore_index=True)[["responses", "true", "subject", "chosen"]],
        candidates,
        pd.concat(effects, ignore_index=True)[EFFECTS]
        if effects
        else pd.DataFrame(columns=EFFECTS),
    )


def _simulated(
    truth: Truth, trials: pd.DataFrame, subjects: int, seed: int, targets: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true people in turn, each on their own schedule and with their own missing responses."""
    rows_of, names = (
        trials.groupby("subject", sort=False, observed=True).indices,
        np.arange(1, subjects + 1),
    )

    def spread(count: int) -> Array:
        """A few are taken from all through a table, and so from every group."""
        return (names - 1) * max(count, subjects) // subjects % count

    people, planned = (
        truth.people.fillna(truth.typical).iloc[spread(len(truth.people))],
        list(rows_of),
    )
    own = len(truth.people) > 1 and people.index.isin(planned).all()
    whose = people.index if own else [planned[place] for place in spread(len(planned))]
    rows = [rows_of[who] for who in whose]
    plan = trials.iloc[np.concatenate(rows)].reset_index(drop=True)
    plan["subject"] = names.repeat(list(map(len, rows)))
    for column, labels in truth.levels.items():
        plan[column] = labels[people.index].array.repeat(list(map(len, rows)))
    table = simulate(
        truth.model, vouch_for(plan), people.set_axis(names), seed=seed, targets=targets
    )
    for name in table.columns.intersection(responses_of(plan)):
        if plan[name].notna().any():
            table[name] = table[name].where(counted(plan, name).notna())
    return people.set_axis(names), table


def _as_fitted(model: Model, people: pd.DataFrame, result: Fit) -> pd.DataFrame:
    """[subject, parameter]: the true values of what the fit estimates for each person."""
    true = pd.DataFrame(
        as_matrix(model, people, list(people.index)), people.index, list(model.parameters)
    )
    fitted = {v.parameter: v for v in result.model.varying}
    found: dict[str, pd.Series] = {}
    for v in set(model.varying).difference(result.model.varying):
        link = model.parameters[v.names[0]].link_function
        own = pd.DataFrame({name: true.pop(name) for name in v.members})
        wanted = fitted.get(v.parameter, Varying(v.parameter))
        found |= dict(recoded(own, v, wanted, link, result.trials).items())
    given = by_level(result.model, dict(true.items()))
    slopes = {name: 0.0 for v in result.model.varying for name in v.slope_names}
    return pd.DataFrame(slopes | given | found).reindex(columns=result.estimates.columns)


def _beside(true: pd.DataFrame, result: Fit) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {"parameter": k, "true": true[k], "fitted": fitted, "flagged": result.flagged(k)}
        )
        for k, fitted in result.estimates.items()
    ]
    if not parts:
        raise InputError(
            f"This schedule is too short to fit {result.model.name}, or nothing is free."
        )
    return pd.concat(parts).dropna().astype({"true": float}).reset_index(names="subject")
