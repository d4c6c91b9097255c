"""Notes on how a table was prepared: what the settings changed, and what a fit will leave out."""

import pandas as pd

from reafference.trials.cells import is_any_of, label
from reafference.trials.columns import MOVEMENTS, kind_of, responses_of
from reafference.trials.reading.study_file import Study
from reafference.trials.runs import count, is_word, some


def conversions(study: Study) -> list[str]:
    """The changes of unit, sign and code that the settings asked for."""
    notes = []
    for part in study.parts():
        notes += [f"Converted {name} from radians to degrees." for name in part.radians]
        notes += [f"Multiplied {name} by {factor:g}." for name, factor in part.scale.items()]
        notes += [f"Reversed the sign of {name}." for name in part.flip]
        notes += [f"Reversed the sign of {n} on some rows." for r in part.rule for n in r.flip]
        notes += [
            f"Subtracted {label(other)} from {name}." for name, other in part.subtract.items()
        ]
        for name, codes in part.recode.items():
            pairs = [f"{label(k) or 'empty'} as {label(v) or 'empty'}" for k, v in codes.items()]
            notes.append(f"Recoded {name}: {some(pairs)}.")
        if part.missing:
            notes.append(f"Read responses of {some(map(label, part.missing))} as lost.")
        if part.select:
            notes.append(f"Selected rows by {some(part.select)}.")
    if study.time_unit == "cycle":
        notes.append("Each row is a cycle, so rates are per cycle.")
    if study.trust:
        notes.append(f"These checks were turned off: {', '.join(study.trust)}.")
    return notes


def reservations(table: pd.DataFrame) -> list[str]:
    """What the table holds that a fit will leave out or refuse."""
    notes = []
    if "excluded_by_authors" in table:
        excluded = table["excluded_by_authors"] & table[responses_of(table)].notna().any(axis=1)
        if excluded.any():
            notes.append(f"Masked {count(excluded.sum(), 'trial')} that the authors excluded.")
    if (flag := "subject_excluded_by_authors") in table:
        people = table["subject"][is_any_of(table[flag], [True])].nunique()
        if people:
            notes.append(
                f"The authors excluded {count(people, 'subject')}, kept here. To leave them out, "
                f"set select = {{ {flag} = false }}."
            )
    if kind_of(table) == "reach":
        odd = is_word(table, "fb_mode", "mirror", "gain", "other", "unknown")
        odd &= is_word(table, "trial_kind", *MOVEMENTS)
        for mode, trials in table["fb_mode"][odd].value_counts().items():
            if trials:
                notes.append(
                    f"fb_mode is {mode} on {count(trials, 'trial')}. A model that cannot represent "
                    "this will refuse them: use `select` or `recode`."
                )
    return notes
