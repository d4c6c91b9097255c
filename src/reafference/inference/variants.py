"""One model under several names, each with constraints of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from reafference.errors import InputError
from reafference.inference.formulas.parsing import Formulas, sides_of
from reafference.inference.freeing import words
from reafference.inference.optimise.unit_cube import Range
from reafference.models.catalogue import get_model
from reafference.options import check_options
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of


@dataclass(frozen=True, eq=False)
class Variant:
    """A model with a name and constraints of its own, to fit beside its other variants.

    It serves as the model in `rf.fit` and `rf.analyse`. Where an option of the fit names the same
    parameter, the variant's constraint holds.

    Args:
        name: What tables and reports call it.
        model: A model, or the name of a built-in one.
        fix: Values at which it holds parameters.
        bounds: (low, high) for parameters.
        free: Parameters that it fits although the model holds them.
        vary: For each parameter, the column by which it varies.
        formula: Its formulas, as for `rf.fit`.
        factors: Its level of each factor, for `rf.compare_factors`, as in {"forgetting": "no"}. By
            default the factors are the ways in which the variants differ.
    """

    name: str
    model: str | Model
    _: KW_ONLY
    fix: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Range] = field(default_factory=dict)
    free: str | Sequence[str] = ()
    vary: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    formula: Formulas = ()
    factors: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_options(Variant, vars(self))
        if not self.name.strip():
            raise InputError("A variant needs a name.")
        get_model(self.model)

    def constraining(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """These options of `rf.fit`, with the variant's own."""
        own = {*self.fix, *self.bounds, *words(self.free), *self.vary, *sides_of(self.formula)}

        def rest(key: str) -> Any:
            given: Any = {} if options.get(key) is None else options[key]
            if key in ("free", "share"):
                return [name for name in words(given or None) if stem_of(name) not in self.fix]
            return {name: value for name, value in given.items() if stem_of(name) not in own}

        vary = options.get("vary")
        if isinstance(vary, str) and self.vary:
            raise InputError(
                f"{self.name} has its own `vary`, so name the parameters that vary by {vary!r}."
            )
        formulas = {
            k: v for k, v in sides_of(options.get("formula")).items() if stem_of(k) not in own
        }
        return {
            **options,
            "formula": [f"{k} ~ {v}" for k, v in (formulas | sides_of(self.formula)).items()],
            "priors": {
                k: v
                for k, v in dict(options.get("priors") or {}).items()
                if stem_of(k) not in self.fix
            },
            "fix": rest("fix") | dict(self.fix),
            "bounds": rest("bounds") | dict(self.bounds),
            "free": [*rest("free"), *words(self.free)],
            "share": rest("share"),
            "vary": vary if isinstance(vary, str) else rest("vary") | dict(self.vary),
        }


def model_of(given: "str | Model | Variant") -> Model:
    return get_model(given.model if isinstance(given, Variant) else given)
