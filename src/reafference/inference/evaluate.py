"""What a model says at given parameters: likelihood, predictions and hidden states."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reafference.engine.protocol import Array, Bound
from reafference.errors import check_names
from reafference.inference.sample import Sample, Targets
from reafference.inference.values import Params, as_grid, as_matrix, completed, matters, require
from reafference.models.catalogue import Model

Given = Literal["predicted", "filtered", "smoothed"]
Person = tuple[Hashable, Bound, Array]


def loglik(
    model: str | Model,
    trials: pd.DataFrame,
    params: Params,
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> pd.Series:
    """Each subject's log-likelihood, with the hidden states integrated out."""
    sample = Sample(model, trials, responses, targets)
    sample.require_responses()
    values = {who: bound.loglik(p[None])[0] for who, bound, p in _each(sample, params)}
    return pd.Series(values, name="loglik").rename_axis("subject")


def likelihood(
    model: str | Model,
    trials: pd.DataFrame,
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> Callable[..., Array]:
    """The log-likelihood of all these trials as a fast function, for a grid or your own sampler.

    It takes parameters by name. Arrays broadcast against each other, and give an array.
    """
    sample = Sample(model, trials, responses, targets)
    sample.require_responses()
    chosen, people = sample.model, [sample.bind(subject) for subject in sample.people]
    checked = set()

    def evaluate(**params: ArrayLike) -> Array:
        values = as_grid(chosen, params)
        sets = values.reshape(-1, values.shape[-1])
        if frozenset(params) not in checked:
            for bound in people:
                require(chosen, matters(chosen, bound.scales, bound.loglik, sets[0]))
            checked.add(frozenset(params))
        sets = completed(chosen, sets)
        return np.sum([bound.loglik(sets) for bound in people], 0).reshape(values.shape[:-1])[()]

    return evaluate


def predict(
    model: str | Model,
    trials: pd.DataFrame,
    params: Params,
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> pd.DataFrame:
    """A row for each response that the model gives, indexed by its row of the trial table.

    `curve` is the response with no noise. `predicted` and `sd` describe it given the person's
    earlier responses, so (observed - predicted) / sd is white noise if the model is right.
    """
    sample = Sample(model, trials, responses, targets)
    return predictions(sample, _each(sample, params))


def states(
    model: str | Model,
    trials: pd.DataFrame,
    params: Params,
    given: Given = "smoothed",
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> pd.DataFrame:
    """The mean and SD of each hidden state as it enters each row of the trial table.

    A "predicted" state is given the responses before that row, a "filtered" one that row's too,
    and a "smoothed" one all of them.
    """
    sample = Sample(model, trials, responses, targets)
    return hidden_states(sample, _each(sample, params), given)


def _each(sample: Sample, params: Params) -> Iterator[Person]:
    model = sample.model
    for subject, values in zip(
        sample.people, as_matrix(model, params, list(sample.people)), strict=True
    ):
        bound = sample.bind(subject)
        if np.isnan(values).any():
            require(model, matters(model, bound.scales, bound.loglik, values))
        yield subject, bound, completed(model, values)


def predictions(sample: Sample, people: Iterator[Person]) -> pd.DataFrame:
    parts = {}
    for subject, bound, values in people:
        ahead = bound.track(values).responses
        parts[subject] = {
            "observed": bound.observed,
            "curve": bound.curve(values[None])[..., 0],
            "predicted": ahead.mean,
            "sd": np.sqrt(ahead.variance.clip(0)),
        }
    table = _long(sample, parts, "response", sample.engine.responses)
    wanted = table["response"].isin(sample.responses or sample.engine.responses)
    return table[wanted & table["curve"].notna()]


def hidden_states(sample: Sample, people: Iterator[Person], given: Given) -> pd.DataFrame:
    check_names("kind of state estimate", [given], ["predicted", "filtered", "smoothed"])
    parts = {}
    for subject, bound, values in people:
        moments = bound.track(values).states[given]
        parts[subject] = {"mean": moments.mean, "sd": np.sqrt(moments.variance)}
    return _long(sample, parts, "state", sample.engine.states)


def _long(
    sample: Sample, parts: dict[Hashable, dict[str, Array]], label: str, names: Sequence[str]
) -> pd.DataFrame:
    """Each person's arrays of [row, name] as one tidy table."""
    rows = sample.table.loc[sample.table["subject"].isin(parts), ["subject", "trial"]]
    table = rows.loc[rows.index.repeat(len(names))]
    table[label] = pd.Categorical.from_codes(np.tile(range(len(names)), len(rows)), names)
    for column in next(iter(parts.values()), []):
        table[column] = np.concatenate([part[column].ravel() for part in parts.values()])
    return table
