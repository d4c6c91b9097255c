"""The report's sentences: the answer and the troubles."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from reafference.inference.analysis import Analysis
from reafference.inference.choice.comparison import compare, labelled
from reafference.inference.extensions import account
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.inference.uncertainty.checks import MEANINGS
from reafference.report.names import listed, spoken
from reafference.trials.runs import count

# A smaller difference in BIC is less than strong evidence on Kass and Raftery's (1995) scale.
CLEAR = 6


def whom(fit: Fit, number: int) -> str:
    if fit.settings.average == "group":
        return count(number, "group mean", "group means")
    return count(number, "person", "people")


def answer(fits: Sequence[Fit], table: pd.DataFrame, jobs: Jobs = None) -> tuple[str, str]:
    """What one round and its comparison show: a headline, and the evidence for it."""
    (headline, evidence), name = _ranking(fits, table), table.index[0]
    if "held_out" in table and not table["tenths"].any():
        evidence += (
            " No trials could be held out: all need a parameter that earlier ones leave open."
        )
    elif "held_out" in table and len(table) > 1:
        (first, _), (second, behind) = table.nsmallest(2, "delta_held_out").iterrows()
        lead, error = behind[["delta_held_out", "error_held_out"]]
        evidence += f" On the {10 * behind.tenths:.0f}% of trials held out, "
        evidence += f"{first} leads {second} by {lead:,.1f}"
        evidence += f", with a standard error of {error:,.1f}." if error > 0 else "."
    if fits[0].method != "lsq":
        checks = labelled(fits)[name].checks(jobs)
        failures = checks.loc[~checks["passed"].astype(bool), "check"].unique()
        if failed := [MEANINGS[check] for check in failures]:
            subject = "it" if headline.startswith(f"The {name} model") else name
            headline += f", but {subject} misfits them"
            evidence += f" Against sessions simulated from {name}, {listed(failed)}."
    return headline, evidence


def _ranking(fits: Sequence[Fit], table: pd.DataFrame) -> tuple[str, str]:
    data = spoken(fits[0].responses)
    best, name = table.iloc[0], table.index[0]
    scope = count(best["n"], "observation", "observations")
    scope += f" from {whom(fits[0], best['people'])}"
    if not best["people"]:
        return f"Nobody could be fitted on the {data}", "The fits' statuses below say why."
    if len(fits) == 1:
        return (
            f"The {name} model was fitted to the {data}",
            f"That is {scope}. No rival was scored on these.",
        )
    rival, second = table.iloc[1], table.index[1]
    if fits[0].method == "lsq":
        return f"The {name} model lies closest to the {data}", (
            f"Over {scope}, its mean squared error is {best['mse']:.4g}, against "
            f"{rival['mse']:.4g} for {second}. Least squares does not penalise extra parameters; "
            "fit by maximum likelihood to choose between models."
        )
    evidence = (
        f"Over {scope}, {name} has a BIC {rival['delta_bic']:,.1f} lower than {second}, and is "
        f"the best model for {best['wins_bic']:,} of the {best['people']:,}. "
    )
    by_aic, by_count = table["aic"].idxmin(), table["wins_bic"].idxmax()
    evidence += (
        "AIC agrees." if by_aic == name else f"AIC, which is more lenient, prefers {by_aic}."
    )
    if by_count != name:
        evidence += f" More individuals ({table.at[by_count, 'wins_bic']:,}) favour {by_count}."
    if rival["delta_bic"] < CLEAR or name != by_aic or name != by_count:
        other = next(model for model in (by_aic, by_count, second) if model != name)
        return f"The {data} do not clearly separate {name} from {other}", evidence
    how = "best" if len(fits) > 2 else f"better than {second}"
    return f"The {name} model explains the {data} {how}", evidence


def summary(analysis: Analysis, held_out: bool = False) -> list[str]:
    """The answer in plain text: each round with its table, the contrasts, and any troubles."""
    parts = []
    for fits in analysis.rounds:
        table = compare(fits, held_out)
        if "bic" in table:
            columns, number = "^(parameters|delta_|wins_bic|protected)", "{:.2f}"
        else:
            columns, number = "mse|parameters|delta_held", "{:.4g}"
        shown = table.filter(regex=columns).rename_axis(None)
        parts += [". ".join(answer(fits, table)), shown.to_string(float_format=number.format)]
    fits = analysis.fullest
    parts += filter(None, [account(fits)])
    for name, fit in labelled(fits).items():
        if (fit.model.vary or fit.settings.between) and len(table := fit.contrasts()):
            shown = table.loc[:, (table != "").any() & (table != "ok").any()]
            text = shown.to_string(index=False, float_format="{:.3g}".format, max_rows=30)
            parts.append(f"Differences in {name}:\n{text}")
    counts = {name: (f.table["status"] != "ok").sum() for name, f in labelled(fits).items()}
    if doubtful := [f"{name} ({number:,})" for name, number in counts.items() if number]:
        parts.append(f"Some fits have a status to read in fits.csv: {listed(doubtful)}.")
    return parts


def troubles(fit: Fit) -> list[str]:
    """Each trouble that a status names, with how many people have it."""
    counts = Counter(part for status in fit.table["status"] for part in status.split("; "))
    return [
        f"{trouble} ({number:,})" for trouble, number in counts.most_common() if trouble != "ok"
    ]
