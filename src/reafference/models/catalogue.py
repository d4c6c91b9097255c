"""The built-in models, by name."""

from reafference.errors import InputError, check_names
from reafference.models.bayesian import bayesian
from reafference.models.learner import Learner
from reafference.models.mle import mle
from reafference.models.one_state import one_state
from reafference.models.two_state import two_state

Model = Learner

MODELS: dict[str, Model] = {model.name: model for model in (bayesian, mle, one_state, two_state)}


def get_model(model: str | Model) -> Model:
    """The model with this name; a model object is returned as it is."""
    if isinstance(model, Model):
        return model
    check_names("model", [model], MODELS)
    return MODELS[model]


def preset(model: str | Model, name: str) -> dict[str, float]:
    """A published parameter set, as a dict to use or change."""
    model = get_model(model)
    if not model.presets:
        raise InputError(f"The {model.name} model has no presets. Give each parameter's value.")
    check_names(f"preset of {model.name}", [name], model.presets)
    return dict(model.presets[name].values)
