"""What a model says at given parameters: likelihood, predictions and hidden states."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reafference.engine.protocol import Array, Bound
from reafference.errors import check_names
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.parameter_values import (
    Params,
    as_grid,
    as_matrix,
    completed,
    influential,
    require,
)
from reafference.spec.model import Model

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
    """Compute each subject's log-likelihood at given parameters.

    A learner's hidden states are integrated out.

    Args:
        model: A model, or the name of a built-in one.
        trials: The trial table.
        params: A dict of values for everyone, or a table with a row for each subject, such as
            `Fit.table`. A parameter may be left out if it has a default or no effect on these
            trials.
        responses: The response columns to score. By default, all that the model predicts and the
            table holds.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.

    Returns:
        A Series of log-likelihoods, indexed by subject.
    """
    dataset = Dataset.admitting(model, trials, responses, targets)
    dataset.require_responses()
    people = each_person(dataset, params, density)
    values = {who: bound.loglik(p[None])[0] for who, bound, p in people}
    return pd.Series(values, name="loglik").rename_axis("subject")


def likelihood(
    model: str | Model,
    trials: pd.DataFrame,
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> Callable[..., Array]:
    """Make the log-likelihood of all these trials a fast function, for a grid or your own sampler.

    Args:
        model: A model, or the name of a built-in one.
        trials: The trial table.
        responses: The response columns to score. By default, all that the model predicts and the
            table holds.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.

    Returns:
        A function that takes parameters by name and gives the log-likelihood summed over subjects.
        Arrays of parameters broadcast against each other, and give an array.
    """
    dataset = Dataset.admitting(model, trials, responses, targets)
    dataset.require_responses()
    chosen, people = dataset.model, [dataset.bind(subject) for subject in dataset.people]
    checked = set()

    def evaluate(**params: ArrayLike) -> Array:
        values = as_grid(chosen, params)
        sets = values.reshape(-1, values.shape[-1])
        if frozenset(params) not in checked:
            for bound in people:
                require(chosen, influential(chosen, bound.scales, bound.loglik, sets[0]))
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
    """Predict each response at given parameters.

    Args:
        model: A model, or the name of a built-in one.
        trials: The trial table, or a schedule without responses.
        params: A dict of values for everyone, or a table with a row for each subject.
        responses: The response columns to predict and to condition on. By default, all that the
            model predicts and the table holds; for a schedule, all that the model predicts.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.

    Returns:
        A table with a row for each response, indexed by its row of `trials`, with `subject`,
        `trial`, `response` and `observed`. `curve` is the model's response with no noise.
        `predicted` and `sd` are the one-step-ahead mean and SD, given the person's earlier
        responses, so (observed - predicted) / sd is white noise if the model is right.
    """
    dataset = Dataset.admitting(model, trials, responses, targets)
    return predictions(dataset, each_person(dataset, params, _ahead))


def states(
    model: str | Model,
    trials: pd.DataFrame,
    params: Params,
    given: Given = "smoothed",
    *,
    responses: str | Sequence[str] | None = None,
    targets: Targets | None = None,
) -> pd.DataFrame:
    """Estimate a learner's hidden states on each trial, at given parameters.

    Args:
        model: A model that has states, or the name of a built-in one.
        trials: The trial table.
        params: A dict of values for everyone, or a table with a row for each subject.
        given: Which responses the estimate uses. "predicted" uses those before the trial,
            "filtered" that trial's too, and "smoothed", the default, all of them.
        responses: The response columns to condition on. By default, all that the model predicts and
            the table holds.
        targets: "pooled", "separate" or "generalise", as in `rf.fit`.

    Returns:
        A table with a row for each trial and state, indexed by its row of `trials`, with `subject`,
        `trial`, `state`, and the `mean` and `sd` of the state as the trial begins. Where states are
        maps, `at` is the target or position.
    """
    dataset = Dataset.admitting(model, trials, responses, targets)
    return hidden_states(dataset, each_person(dataset, params, _ahead_with_states), given)


def density(bound: Bound, sets: Array) -> Array:
    return bound.loglik(sets)


def _ahead(bound: Bound, sets: Array) -> Array:
    """Predictions depend on more than the likelihood does: a schedule has no responses at all."""
    return bound.predict(sets)


def _ahead_with_states(bound: Bound, sets: Array) -> Array:
    """A state may depend on a parameter that no response does."""
    return np.concatenate([bound.predict(sets), bound.predict_states(sets)], axis=2)


def each_person(
    dataset: Dataset, params: Params, needs: Callable[[Bound, Array], Array]
) -> Iterator[Person]:
    """Everyone in turn, once `params` has each parameter that can change the result of `needs`."""
    model, subjects = dataset.model, list(dataset.people)
    for subject, values in zip(subjects, as_matrix(model, params, subjects), strict=True):
        bound = dataset.bind(subject)
        require(model, influential(model, bound.scales, partial(needs, bound), values), subject)
        yield subject, bound, completed(model, values)


def predictions(dataset: Dataset, people: Iterator[Person]) -> pd.DataFrame:
    parts = {}
    for subject, bound, values in people:
        ahead = bound.prediction(values)
        parts[subject] = {
            "response": np.array(dataset.engine.responses),
            "observed": bound.observed,
            "curve": bound.curve(values[None])[..., 0],
            "predicted": ahead.mean,
            "sd": np.sqrt(ahead.variance.clip(0)),
        }
    table = _long(dataset, parts, ["response", "observed", "curve", "predicted", "sd"])
    wanted = table["response"].isin(dataset.responses or dataset.engine.responses)
    return table[wanted & table["curve"].notna()]


def hidden_states(dataset: Dataset, people: Iterator[Person], given: Given) -> pd.DataFrame:
    check_names("kind of state estimate", [given], get_args(Given))
    parts = {}
    for subject, bound, values in people:
        names, places = zip(*bound.state_names, strict=True)
        moments = bound.states(values, given)
        parts[subject] = {"state": np.array(names), "at": np.array(places)}
        parts[subject] |= {"mean": moments.mean, "sd": np.sqrt(moments.variance)}
    table = _long(dataset, parts, ["state", "at", "mean", "sd"])
    return table if table["at"].notna().any() else table.drop(columns="at")


def _long(
    dataset: Dataset, parts: dict[Hashable, dict[str, Array]], columns: list[str]
) -> pd.DataFrame:
    """Each person's arrays of [row, item] or [item] as one tidy table."""
    rows = dataset.table.loc[dataset.table["subject"].isin(parts), ["subject", "trial"]]
    items = {subject: len(part[columns[0]]) for subject, part in parts.items()}
    table = rows.loc[rows.index.repeat(rows["subject"].map(items).astype(int))]
    spread = [np.broadcast_arrays(*(part[name] for name in columns)) for part in parts.values()]
    for k, name in enumerate(columns):
        table[name] = np.concatenate([arrays[k].ravel() for arrays in spread] or [np.empty(0)])
    labels = dataset.labels[table.index]
    if labels.dtype != object or labels.nlevels > 1:
        return table.set_axis(labels)
    given = labels.notna()  # a restored trial has no label
    return table[given].set_axis(labels[given].infer_objects())
