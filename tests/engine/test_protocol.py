"""A family of models that the package has never seen brings its own engine, and gets the rest."""

import numpy as np
import pytest
from scipy import stats

import reafference as rf
from reafference.engine.protocol import Bound, Engine
from reafference.spec.model import Model
from reafference.trials.columns import REACH


class Laplace(Engine):
    responses = ("hand_angle",)

    def __init__(self, model):
        self.model = model

    def bind(self, columns, responses, separate):
        return BoundLaplace(self.model, columns, responses)

    def methods(self, exact):
        return "was a Laplace density"


class BoundLaplace(Bound):
    scales = {"hand_angle": 10.0}  # noqa: RUF012

    def __init__(self, model, columns, responses):
        self.model, self.rotation = model, columns["rotation"][:, None, None]
        self.observed = (
            columns["hand_angle"][:, None] if responses else np.nan * self.rotation[:, 0]
        )

    def curve(self, parameters):
        return -parameters[:, 0] * self.rotation

    def loglik(self, parameters):
        errors = self.observed[..., None] - self.curve(parameters)
        return np.nansum(stats.laplace.logpdf(errors, 0, parameters[:, 1]), (0, 1))

    def simulate(self, parameters, random):
        return random.laplace(self.curve(parameters), parameters[:, 1])

    def predict(self, parameters):
        return np.array(np.broadcast_arrays(self.curve(parameters), 2 * parameters[:, 1] ** 2))


INSTANT = Model(
    name="instant",
    description="Cancels a share of the rotation at once.\n\nhand = -share * rotation + Laplace",
    columns=REACH,
    parameters={"share": rf.rate("share cancelled"), "scale": rf.sd("scale of the noise")},
    regimes=[rf.Regime(2)],
    engine=Laplace,
)


def test_a_new_family_is_fitted_compared_and_reported(tmp_path):
    schedule = rf.schedule(rf.block(20), rf.block(41, rotation=30))
    trials = rf.simulate(INSTANT, schedule, {"share": 0.6, "scale": 2}, subjects=4)
    analysis = rf.analyse(trials, [INSTANT, "one-state"], tmp_path, jobs=1)

    medians = trials[trials["rotation"] == 30].groupby("subject")["hand_angle"].median()
    assert analysis["instant"].table["share"].array == pytest.approx(-medians.array / 30, abs=0.005)
    assert analysis.best == "instant"
    assert "was a Laplace density" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "quoted from the model's description" in " ".join(rf.latex(INSTANT).split())
    with pytest.raises(rf.InputError, match="no hidden states"):
        analysis["instant"].states()
