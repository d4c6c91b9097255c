"""A study's measures, taken from a fitted model's simulations of the same people and trials."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array, Bound, engine_for
from reafference.inference.dataset import Dataset
from reafference.inference.results import Fit
from reafference.measures.positions import Positions, response_of
from reafference.measures.study_measures import Measures
from reafference.trials.averaging import directions, groups
from reafference.trials.cohorts import mirrored
from reafference.trials.columns import declaring

MOST_VALUES, FEWEST_REPEATS, MOST_REPEATS = 12_000_000, 16, 96

Predictions = dict[tuple[str, str], pd.DataFrame]


def trials_of(fits: Sequence[Fit]) -> pd.DataFrame:
    """Those of the people behind some fits, knowing the columns that any of the models declares."""
    trials = fits[0].trials if fits[0].individuals is None else fits[0].individuals
    return declaring(trials, *(fit.model.columns for fit in fits))


def described_by(fit: Fit) -> pd.Index:
    """The people who have estimates, of their own or of their group's."""
    if fit.individuals is None:
        return fit.estimates.index
    group_of = groups(fit.individuals)
    return group_of.index[group_of.isin(fit.estimates.index)]


def predictions_of(fit: Fit, measures: Measures) -> Predictions:
    """For each of `Measures.every` that the model predicts, the data's table of group means.

    It gains the model's noiseless `curve`, and the mean (`predicted`) and `sd` of those means in
    simulated repeats of the study. Least squares fits no noise, so it predicts its curve, and has
    the standard error of the people's residuals (`residual_sem`) in place of an `sd`.
    """
    positions, responses = measures.positions, _responses(fit, measures.positions)
    found = {}
    for key, averages in measures.every.items():
        if all(response_of(series) in responses for series in averages.weights):
            terms = [(own, responses[response_of(k)]) for k, own in averages.weights.items()]
            table, pooling = positions.by_group(averages)
            values = np.sum([(pooling @ own).astype(np.float32) @ made for own, made in terms], 0)
            curve, repeats = values[:, 0], values[:, 1:]
            if repeats.size:
                table = table.assign(
                    curve=curve, predicted=repeats.mean(1), sd=repeats.std(1, ddof=1)
                )
            else:
                fitted = np.sum([own @ made[:, 0] for own, made in terms], 0)
                errors = positions.by_group(averages, fitted)[0]["sem"]
                table = table.assign(curve=curve, predicted=curve, sd=np.nan, residual_sem=errors)
            if table["curve"].notna().any():
                found[key] = table
    return found


def _responses(fit: Fit, positions: Positions) -> dict[str, Array]:
    """For each response that was fitted, [row, 1 + repeat]: the curve, and then simulations."""
    rows, random = len(positions.table), np.random.default_rng(0)
    repeats = int(np.clip(MOST_VALUES // rows, FEWEST_REPEATS, MOST_REPEATS)) * (
        fit.method != "lsq"
    )
    names = list(engine_for(fit.model).responses)
    found = {name: np.empty((rows, 1 + repeats), np.float32) for name in fit.responses}
    for start, (bound, values, sign) in zip(
        positions.people.starts, _people(fit, positions), strict=True
    ):
        own = [bound.curve(values[None])]
        own += [bound.simulate(np.tile(values, (repeats, 1)), random)] if repeats else []
        for name, every in found.items():
            signed = name in fit.model.columns and fit.model.columns[name].signed
            response = np.hstack([part[:, names.index(name)] for part in own])
            every[start : start + len(response)] = response * (sign if signed else 1)
    return found


def _people(fit: Fit, positions: Positions) -> Iterator[tuple[Bound, Array, float]]:
    """Each person bound to the model, their parameters, and the sign that undoes any mirroring."""
    if fit.individuals is None:
        yield from ((bound, values, 1.0) for _, bound, values in fit.people(positions.subjects))
        return
    everyone = fit.individuals
    mirroring = directions(everyone, together=bool(fit.settings.share))
    signs = mirroring.groupby(everyone["subject"], observed=True).first()
    table = mirrored(everyone, mirroring)[everyone["subject"].isin(positions.subjects)]
    dataset = Dataset(fit.model, table, fit.responses, fit.dataset.targets)
    values = {group: own for group, _, own in fit.people()}
    for who, group in groups(table).items():
        yield dataset.bind(who), values[group], signs[who]


def beside_the_data(predictions: Mapping[str, Predictions]) -> pd.DataFrame:
    """A row for each model, measure and group, with the range of 95% of simulated studies."""
    rows = [
        (model, name, row.group, row.people, row.mean, row.sem, row.predicted, row.sd)
        for model, own in predictions.items()
        for (kind, name), table in own.items()
        for row in (table.itertuples() if kind == "measure" else ())
    ]
    columns = ["model", "measure", "group", "people", "observed", "sem", "predicted", "sd"]
    table = pd.DataFrame(rows, columns=columns)
    margin = 1.96 * table.pop("sd")
    return table.assign(low=table["predicted"] - margin, high=table["predicted"] + margin)


def misfit(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Of one of `Predictions`: the data less the model, and the margin that holds 95% by chance."""
    return table["mean"] - table["predicted"], 1.96 * table.get("residual_sem", table["sd"])
