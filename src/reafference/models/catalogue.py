"""The built-in models, by name."""

from collections.abc import Collection

from reafference.errors import InputError, check_names
from reafference.models import arm
from reafference.models.adaptation.bayesian_across_targets import bayesian
from reafference.models.adaptation.many_timescales import many_timescales
from reafference.models.adaptation.memory_of_errors import memory_of_errors
from reafference.models.adaptation.mle import mle
from reafference.models.adaptation.one_state import one_state
from reafference.models.adaptation.pea import pea
from reafference.models.adaptation.premo import premo
from reafference.models.adaptation.relevance import relevance
from reafference.models.adaptation.two_state import two_state, two_state_aim
from reafference.models.cues import causal_inference, integration, recalibration
from reafference.spec.model import Model
from reafference.trials.design_records import Question

# Each model, and the question that brings it into an analysis for which no model was named.
CATALOGUE: dict[Model, Question | None] = {
    bayesian: "adaptation",
    mle: "adaptation",
    one_state: "adaptation",
    two_state: "adaptation",
    two_state_aim: "aiming",
    many_timescales: None,
    relevance: "error size",
    memory_of_errors: None,
    premo: "error size",
    pea: "error size",
    integration.minimum_variance: "integration",
    integration.competitive: "integration",
    integration.stochastic: "integration",
    causal_inference.averaging: "causal inference",
    causal_inference.selection: "causal inference",
    causal_inference.matching: "causal inference",
    recalibration.delta: "recalibration",
    recalibration.weighted_delta: "recalibration",
    recalibration.variance_weighted_delta: "recalibration",
    recalibration.stochastic_delta: "recalibration",
    arm.kalman: "forward model",
    arm.dead_reckoning: "forward model",
    arm.sensing_alone: "forward model",
}
MODELS = {model.name: model for model in CATALOGUE}


def models_for(questions: Collection[Question]) -> list[str]:
    """The names of those that are fitted by default to an experiment that asks these questions."""
    return [model.name for model, question in CATALOGUE.items() if question in questions]


def get_model(model: str | Model) -> Model:
    """The model with this name; a model object is returned as it is."""
    if isinstance(model, Model):
        return model
    check_names("model", [model], MODELS)
    return MODELS[model]


def preset(model: str | Model, name: str) -> dict[str, float]:
    """A published or calibrated set of parameter values.

    Args:
        model: A built-in model's name, or a model.
        name: The preset's name. `rf.describe_model(model)` lists them, with their sources.

    Returns:
        The values by parameter, as a new dict to use or change.
    """
    model = get_model(model)
    if not model.presets:
        raise InputError(f"The {model.name} model has no presets. Give each parameter's value.")
    check_names(f"preset of {model.name}", [name], model.presets)
    return dict(model.presets[name].values)
