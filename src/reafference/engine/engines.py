"""The engine for each family of models."""

from functools import lru_cache

from reafference.engine.learners import LearnerEngine
from reafference.engine.protocol import Engine
from reafference.models.catalogue import Model


@lru_cache(maxsize=64)
def engine_for(model: Model) -> Engine:
    """The model, ready to compute."""
    return LearnerEngine(model)
