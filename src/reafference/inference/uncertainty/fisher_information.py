"""The expected Fisher information: how well a schedule would determine a model's parameters."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.inference.dataset import Dataset
from reafference.inference.optimise.local_optimisation import STEP
from reafference.inference.optimise.objective import Problem
from reafference.inference.optimise.unit_cube import Space
from reafference.inference.parameter_values import as_full_matrix
from reafference.inference.settings import Settings

UNIFORM_PRECISION = 12  # 1 / the variance of a uniform prior on an axis


class FisherInformation:
    """The information in one person with these parameters, on this schedule.

    It is the mean outer product of the score, the log-likelihood's gradient, over simulated people.
    With least squares, it is the information in the curve alone, with residual variance `mse`.
    """

    def __init__(
        self,
        dataset: Dataset,
        params: Mapping[str, float],
        settings: Settings,
        people: int,
        seed: int = 0,
        mse: float | None = None,
    ) -> None:
        """`dataset` is one simulated person, who shows which responses are asked for."""
        (subject, columns), model = next(iter(dataset.people.items())), dataset.model
        settings = replace(settings, responses=dataset.responses, average=None)
        problem = Problem(model, settings, columns, subject in dataset.separated)
        truth = as_full_matrix(model, params, [subject])

        # Each parameter on an axis of its own, which reaches its true value.
        ranges = {k: (v, v) for k, v in zip(model.parameters, truth[0], strict=True)}
        for name in problem.space.free:
            ends = ranges[name] + problem.space.bounds[name]
            ranges[name] = min(ends), max(ends)
        unordered = {name: p.but(at_most=None) for name, p in model.parameters.items()}
        self.space = problem.space = Space(unordered, problem.bound.scales, ranges)
        self.point = self.space.locate(truth)[0]
        if settings.method == "lsq":
            information = problem.gauss_newton_information(self.point, mse)
        else:
            replicates = problem.replicates(truth.repeat(people, 0), np.random.default_rng(seed))
            scores = np.array([self._score(replicate) for replicate in replicates])
            # The inverse of a sample's outer product is too large by this much.
            information = scores.T @ scores / max(1, people - len(self.point) - 1)
        self.covariance = np.linalg.inv(
            np.nan_to_num(information) + UNIFORM_PRECISION * np.eye(len(self.point))
        )

    def _score(self, replicate: Problem) -> Array:
        steps = STEP * np.copysign(1, 0.5 - self.point)
        points = np.vstack([self.point, self.point + np.diag(steps)])
        logliks = replicate.loglik(self.space.values(points))
        if not np.isfinite(logliks).all():
            raise InputError(
                f"At these values {replicate.model.name} has no finite likelihood, as when a noise "
                "is 0. Give each noise its size, as in --set motor_sd=3."
            )
        return (logliks[1:] - logliks[0]) / steps

    def standard_errors(self) -> pd.Series:
        """In the parameters' own units; infinite for one that the schedule hardly determines."""
        errors = np.sqrt(np.diag(self.covariance))
        ends = (self.point + np.outer([-1, 1], errors)).clip(0, 1)
        low, high = self.space.values(ends)[:, self.space.places(self.space.free)]
        natural = (high - low) * errors / (ends[1] - ends[0])
        return pd.Series(
            np.where(errors**2 * UNIFORM_PRECISION > 0.3, np.inf, natural), self.space.free
        )

    def mean_standard_error(self, names: tuple[str, ...], directions: int) -> float:
        """The mean standard error, on the axes, of these parameters' worst-known combinations."""
        axes = [self.space.free.index(name) for name in names if name in self.space.free]
        variances = np.linalg.eigvalsh(self.covariance[np.ix_(axes, axes)])[-directions:]
        return float(np.exp(np.log(variances).mean() / 2)) if axes else UNIFORM_PRECISION**-0.5
