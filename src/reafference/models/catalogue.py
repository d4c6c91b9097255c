"""The built-in models, by name."""

from reafference.errors import InputError, check_names
from reafference.models.arm import ARMS
from reafference.models.bayesian_maps import bayesian
from reafference.models.many_timescales import many_timescales
from reafference.models.memory_of_errors import memory_of_errors
from reafference.models.mle import mle
from reafference.models.model import Model
from reafference.models.observer import INTEGRATORS, OBSERVERS
from reafference.models.one_state import one_state
from reafference.models.pea import pea
from reafference.models.premo import premo
from reafference.models.recalibration import RECALIBRATORS
from reafference.models.relevance import relevance
from reafference.models.two_state import two_state, two_state_aim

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
