"""A data set: a trial table bound to a model, person by person."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from reafference.engine.protocol import Bound, engine_for
from reafference.errors import InputError, check_names
from reafference.inference.formulas.factor_levels import factors
from reafference.inference.formulas.row_level import conditioned, with_inputs
from reafference.inference.shaping import shaped
from reafference.models.catalogue import get_model
from reafference.spec.model import Model
from reafference.trials.columns import declaring
from reafference.trials.guards.unmodelled import refuse_unmodelled
from reafference.trials.person_arrays import people
from reafference.trials.reading.admission import admit
from reafference.trials.validate import validate_rows

Targets = Literal["pooled", "separate", "generalise"]


class Dataset:
    """A validated table, as one model sees it.

    By default the responses are all that the model predicts and the table holds, and a person's
    targets are pooled only if they share one schedule.
    """

    def __init__(
        self,
        model: str | Model,
        trials: pd.DataFrame,
        responses: str | Sequence[str] | None = None,
        targets: Targets | None = None,
    ) -> None:
        check_names("targets setting", filter(None, [targets]), get_args(Targets))
        asked = [responses] if isinstance(responses, str) else responses
        model = get_model(model)
        ordered = validate_rows(declaring(trials, model.columns))
        self.table, self.labels = ordered.reset_index(drop=True), ordered.index
        plain = shaped(model, self.table, asked, targets)
        self.model = conditioned(plain, self.table, model.vary, model.varying)
        self.people, self.targets = people(with_inputs(self.table, self.model)), targets
        self.engine = engine_for(self.model)
        self.responses = self._responses(asked)
        self.separated = set()
        for subject, columns in self.people.items():
            with self.naming(subject):
                if targets == "separate" or not (targets or self.engine.pools_targets(columns)):
                    self.separated.add(subject)

    @classmethod
    def admitting(
        cls,
        model: str | Model,
        trials: pd.DataFrame,
        responses: str | Sequence[str] | None = None,
        targets: Targets | None = None,
        varied_by: Iterable[str] = (),
    ) -> Self:
        """From a user's table, which is first checked for mistakes as `rf.read` checks a file."""
        model = get_model(model)
        dataset = cls(model, admit_for([model], trials), responses, targets)
        own = (each.column for f in dataset.model.vary.values() for each in f.predictors)
        varying = (factors(dataset.table, by) for by in (*own, *varied_by))
        refuse_unmodelled(dataset.table, model.name, set(dataset.engine.reads).union(*varying))
        return dataset

    def _responses(self, asked: Sequence[str] | None) -> tuple[str, ...]:
        if asked is not None:
            check_names(f"response of {self.model.name}", asked, self.engine.responses)
        held = [r for r in self.engine.responses if r in self.table and self._scores(r)]
        for response in set(asked or []).difference(held):
            raise InputError(f"The table has no {response} that {self.model.name} can score.")
        return tuple(r for r in held if asked is None or r in asked)

    def _scores(self, response: str) -> bool:
        for subject, columns in self.people.items():
            if not np.isnan(columns[response]).all():
                with self.naming(subject):
                    if not np.isnan(self.engine.bind(columns, [response], False).observed).all():
                        return True
        return False

    def scoring(self, responses: tuple[str, ...]) -> "Dataset":
        """The same people, with other responses scored."""
        other = copy(self)
        other.responses = responses
        return other

    def require_responses(self) -> None:
        if not self.responses:
            first = self.engine.responses[0]
            raise InputError(
                f"The table has none of the responses that {self.model.name} predicts "
                f"({', '.join(self.engine.responses)}). If one is there under another name, read "
                f"the file with --column {first}=NAME, or columns={{'{first}': 'NAME'}}."
            )

    def bind(self, subject: Hashable) -> Bound:
        with self.naming(subject):
            return self.engine.bind(self.people[subject], self.responses, subject in self.separated)

    @contextmanager
    def naming(self, subject: Hashable) -> Iterator[None]:
        """Say whose rows an error is about."""
        try:
            yield
        except InputError as error:
            source = "".join(f"{path}, " for path in self.table.attrs.get("sources", [])[:1])
            raise InputError(f"{source}subject {subject}, {error}") from None


def admit_for(
    models: Sequence[Model], trials: pd.DataFrame, source: str = "The table"
) -> pd.DataFrame:
    """A user's table, checked for mistakes, and with the columns that these models declare."""
    declared = [model.columns for model in models]
    return declaring(admit(declaring(trials, *declared), source), *declared)


def evenly(subjects: pd.Index, most: int) -> pd.Index:
    """Up to `most` subjects, evenly spaced through the table, and so from every group."""
    return subjects[np.linspace(0, len(subjects) - 1, min(most, len(subjects))).astype(int)]
