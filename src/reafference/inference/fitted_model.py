"""A fit with its model at hand, from which anything more can be computed for its people."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

from reafference.engine.protocol import Array, engine_for
from reafference.errors import InputError
from reafference.inference.dataset import Dataset, Targets
from reafference.inference.evaluate import Person
from reafference.inference.fit_record import FitRecord
from reafference.inference.optimise.objective import Problem
from reafference.inference.parallel import Jobs, for_each
from reafference.inference.parameter_values import as_full_matrix
from reafference.inference.settings import Settings
from reafference.inference.status import Status
from reafference.inference.verification import verify
from reafference.models.catalogue import MODELS
from reafference.spec.edit_detection import Uses
from reafference.spec.model import Columns, Model

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(FitRecord):
    # What the model's code depended on when it was last verified; empty for a result just loaded.
    _verified: list[object] | None = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self._verified is None:
            object.__setattr__(self, "_verified", Uses(self.model).found)

    @property
    def dataset(self) -> Dataset:
        """The trials, bound to the model. Whatever needs the model's equations starts here."""
        if self._verified != Uses(self.model).found:
            self._verify()
        return self._dataset

    @property
    def has_equations(self) -> bool:
        """Whether the model that was fitted is at hand, which it may not be for a stored result."""
        try:
            return bool(self.dataset)
        except InputError:
            return False

    @cached_property
    def _dataset(self) -> Dataset:
        targets: Targets = "generalise" if self.settings.generalise else "pooled"
        dataset = Dataset(self.model, self.trials, self.responses, targets)
        dataset.separated = set(self.separated)
        return dataset

    def _verify(self) -> None:
        """Refuse a model that has changed since the fit, in a file, a notebook or a release."""
        engine_for(self.model)  # a model that is only a name is refused here
        vars(self).pop("_dataset", None)
        try:
            verify(self, self._dataset)
        except InputError as error:
            object.__setattr__(self, "_verified", [])
            remedy = "Fit it again, or load the result with the model as it was."
            if self.model.declared in MODELS.values():
                remedy = "Fit it again, or use the release of reafference that fitted it."
            raise InputError(
                f"The model {self.model.name!r} is no longer the one that was fitted. {error} "
                f"The fit's tables still stand, but nothing new can be computed from it. {remedy}"
            ) from None
        object.__setattr__(self, "_verified", Uses(self.model).found)

    def people(
        self, subjects: Sequence[Hashable] | None = None, scored: bool = True
    ) -> Iterator[Person]:
        """Each fitted subject, the model bound to their rows, and their parameters as an array."""
        dataset = self.dataset if scored else self.dataset.scoring(())
        subjects = list(self.estimates.index if subjects is None else subjects)
        return zip(subjects, map(dataset.bind, subjects), self._values(subjects), strict=True)

    def for_people(
        self,
        work: Callable[..., Found],
        jobs: Jobs,
        label: str,
        extras: dict[Hashable, tuple[Any, ...]] | None = None,
    ) -> dict[Hashable, Found]:
        """`work(problem, estimates, *extra)` for each fitted subject, or for each in `extras`.

        Work that has a `label` is long, so it shows its progress and is kept. Anyone for whom it
        fails is left out, with a warning.
        """
        extras = dict.fromkeys(self.estimates.index, ()) if extras is None else extras
        dataset = self.dataset
        tasks = [
            (dataset.people[who], who in dataset.separated, values, *extra)
            for (who, extra), values in zip(extras.items(), self._values(list(extras)), strict=True)
        ]
        posed = partial(_posed, work, dataset.model, self.settings)
        found = {}
        for who, own in zip(extras, for_each(posed, tasks, jobs, label, bool(label)), strict=True):
            if isinstance(own, Status):
                warnings.warn(
                    f"Subject {who} is left out, as their {label or 'check'} {own}.", stacklevel=2
                )
            else:
                found[who] = own
        return found

    def remembered(self, find: Callable[..., Found], *arguments: Any, **how: Any) -> Found:
        """`find(self, *arguments)`, worked out once. `how` must not change the result."""
        if (find, arguments) not in self._memory:
            self._memory[find, arguments] = find(self, *arguments, **how)
        return self._memory[find, arguments]

    def _values(self, subjects: list[Hashable]) -> Array:
        model = self.dataset.model
        return as_full_matrix(model, self.table, subjects)


def _posed(
    work: Callable[..., Found],
    model: Model,
    settings: Settings,
    columns: Columns,
    separate: bool,
    values: Array,
    *extra: Any,
) -> Found | Status:
    shared = {k: v for k, v in zip(model.parameters, values, strict=True) if k in settings.share}
    problem = Problem(model, settings.fixing(shared), columns, separate)
    try:
        return work(problem, values, *extra)
    except InputError:
        raise
    except Exception as error:
        return Status.of_error(error)
