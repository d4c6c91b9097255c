"""What an engine with closed forms needs of a model's response noise, checked against its code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from reafference.engine.compiler.graphs import ancestry
from reafference.engine.compiler.symbols import Symbol
from reafference.engine.compiler.tracing import Names, known
from reafference.engine.protocol import Array
from reafference.errors import InputError
from reafference.spec.model import Model
from reafference.spec.values import Number


def refuse_lapses(model: Model) -> None:
    if model.noise and model.noise.lapses:
        raise InputError(f"The likelihood of {model.name} cannot allow for lapses. Leave them out.")


@lru_cache(maxsize=32)
def gaussian_sd(model: Model) -> Callable[[Mapping[str, Array]], Array]:
    """From the parameters by name, the SD of the one Gaussian draw that is added to a response."""
    assert model.noise
    scatter = model.noise.scatter
    refusal = InputError(
        f"The likelihood of {model.name} needs a response noise that adds one Gaussian draw, whose "
        "SD depends on the parameters alone. Write it as intended + noise(sd)."
    )

    def refuse(*_: object) -> NoReturn:
        raise refusal

    intended, draw, sds = Symbol("intended"), Symbol("draw"), []
    p = known("parameter", {name: Symbol(name) for name in model.parameters})

    def drawn(sd: Number) -> Symbol:
        sds.append(sd)
        return draw

    made = scatter(intended, p, Names(refuse), _Draws(drawn, refuse))
    added = (
        isinstance(made, Symbol) and made.name == "add" and {*made.arguments} == {intended, draw}
    )
    if not added or len(sds) != 1 or intended in set(ancestry(sds)):
        raise refusal
    return lambda p: scatter(0.0, Names(p.__getitem__), None, _Draws(lambda sd: sd, refuse))


@dataclass
class _Draws:
    gaussian: Callable[[Number], Number]
    discrete: Callable[[Sequence[Number]], Sequence[Number]]

    def __call__(self, sd: Number) -> Number:
        return self.gaussian(sd)

    def one_of(self, probabilities: Sequence[Number]) -> Sequence[Number]:
        return self.discrete(probabilities)
