"""Which of the parameters that a model holds are fitted all the same."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.dataset import Dataset
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of
from reafference.trials.columns import stimuli_of

Free = str | Sequence[str] | None


def words(free: Free) -> list[str]:
    """ "none" is how the command line writes an empty list."""
    given = [] if free is None else [free] if isinstance(free, str) else free
    return [word for word in given if word != "none"]


def freeable(model: Model) -> dict[str, list[str]]:
    """The parameters that each word stands for: `visual_gain[1]`, `visual_gain` or just `gain`."""
    found: dict[str, list[str]] = {}
    for name, parameter in model.parameters.items():
        for word in dict.fromkeys(filter(None, [parameter.extension, stem_of(name), name])):
            found.setdefault(word, []).append(name)
    return found


def freed(
    dataset: Dataset,
    free: Free,
    fix: Collection[str],
    varied: Collection[str] = (),
    shared: Collection[str] = (),
) -> tuple[str, ...]:
    """The held parameters to fit: those asked for, and those singled out to vary or be shared."""
    model, known = dataset.model, freeable(dataset.model)
    check_names(f"parameter of {model.name} to free", words(free), known)
    for word in words(free):
        if word in fix:
            raise InputError(f"{word} is both fixed and freed. Choose one.")
    wanted = {name for word in words(free) for name in known[word]}

    every = {name for name in (model.unvaried or model).parameters if "[" not in name}
    varied = {*varied, *(name for v in model.varying for name in v.names)}
    for named in set(shared), {*varied, *shared}:
        if not every <= set(map(stem_of, named)):
            wanted |= named
    if not centred(dataset.table):
        wanted |= {k for k, p in model.parameters.items() if p.extension == "prior_mean"}
    return tuple(k for k, p in model.parameters.items() if p.held and k in wanted and k not in fix)


def centred(table: pd.DataFrame) -> bool:
    """Whether 0 lies amid the stimuli, as for azimuths, and not aside, as for rates or sizes."""
    stimuli = table[stimuli_of(table)].to_numpy(float)
    stimuli = stimuli[~np.isnan(stimuli)]
    return not stimuli.size or bool(abs(stimuli.mean()) <= stimuli.std() / 2)


def estimated(model: Model, table: pd.DataFrame, set_by_user: Collection[str]) -> tuple[str, ...]:
    """The held parameters that a fit's table shows to have been free."""
    held = (name for name, parameter in model.parameters.items() if parameter.held)
    return tuple(name for name in held if name in table and name not in set_by_user)


def departing(model: Model, values: pd.DataFrame) -> list[str]:
    """The names among `values` that take the model beyond its classic form."""
    known = freeable(model)
    return [
        str(word)
        for word, own in values.items()
        for parameter in [model.parameters[known[str(word)][0]]]
        if parameter.extension and (own != parameter.default).any()
    ]
