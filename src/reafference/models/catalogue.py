"""The built-in models, by name."""

from reafference.errors import InputError, check_names
from reafference.models.adaptation.bayesian_across_targets import bayesian
from reafference.models.adaptation.many_timescales import many_timescales
from reafference.models.adaptation.memory_of_errors import memory_of_errors
from reafference.models.adaptation.mle import mle
from reafference.models.adaptation.one_state import one_state
from reafference.models.adaptation.pea import pea
from reafference.models.adaptation.premo import premo
from reafference.models.adaptation.relevance import relevance
from reafference.models.adaptation.two_state import two_state, two_state_aim
from reafference.models.arm import ARMS
from reafference.models.cues.recalibration import RECALIBRATORS
from reafference.spec.model import Model
from reafference.spec.observer import INTEGRATORS, OBSERVERS

LEARNERS = bayesian, mle, one_state, two_state
RIVALS = two_state_aim, many_timescales, relevance, memory_of_errors, premo, pea
SATURATING = relevance, premo, pea  # whose corrections level off as errors grow
MODELS: dict[str, Model] = {
    m.name: m for m in (*LEARNERS, *RIVALS, *OBSERVERS, *RECALIBRATORS, *ARMS)
}

# What is fitted to each kind of table when no model is named.
USUAL = {
    family[0].table: [model.name for model in family] for family in (LEARNERS, INTEGRATORS, ARMS)
}


def get_model(model: str | Model) -> Model:
    """The model with this name; a model object is returned as it is."""
    if isinstance(model, Model):
        return model
    check_names("model", [model], MODELS)
    return MODELS[model]


def preset(model: str | Model, name: str) -> dict[str, float]:
    """A published or calibrated parameter set, as a dict to use or change."""
    model = get_model(model)
    if not model.presets:
        raise InputError(f"The {model.name} model has no presets. Give each parameter's value.")
    check_names(f"preset of {model.name}", [name], model.presets)
    return dict(model.presets[name].values)
