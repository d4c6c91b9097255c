"""The engine for each family of models."""

from reafference.engine.arm_engine import ArmEngine
from reafference.engine.by_condition import CellsEngine
from reafference.engine.observers.observer_engine import ObserverEngine
from reafference.engine.protocol import Engine
from reafference.engine.state_space.learner_engine import learner_engine
from reafference.errors import InputError
from reafference.models.arm import Arm
from reafference.spec.learner import Learner
from reafference.spec.model import Model
from reafference.spec.observer import Observer


def engine_for(model: Model) -> Engine:
    """The model, ready to compute."""
    match model:
        case Learner():
            return learner_engine(model)
        case Model(unvaried=Model() as plain):
            return CellsEngine(model, engine_for(plain))
        case Observer():
            return ObserverEngine(model)
        case Arm():
            return ArmEngine(model)
    raise InputError(
        f"This needs the equations of the model {model.name!r}, which a stored result does not "
        "hold. Load it with rf.load(path, models=[your_model])."
    )
