"""The report's first lines: which model the data single out, if any, and on what evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled, ranked_by_criterion
from reafference.inference.comparison.separating import separations
from reafference.inference.comparison.verdict import verdict
from reafference.inference.parallel import Jobs
from reafference.inference.results import Fit
from reafference.inference.uncertainty.predictive_checks import MEANINGS
from reafference.report.findings import Findings
from reafference.report.text.wording import listed, spoken
from reafference.trials.runs import count

WORTHWHILE = 2.0  # an addition must raise the log-likelihood ratio by this amount and this factor


class Answer(NamedTuple):
    """For one set of responses. `table` is `rf.compare`'s, with the models that remain first."""

    data: str
    headline: str
    evidence: str
    table: pd.DataFrame


def whom(fit: Fit, number: int) -> str:
    if fit.settings.average == "group":
        return count(number, "group mean", "group means")
    return count(number, "person", "people")


def answers(findings: Findings) -> list[Answer]:
    """The primary comparison, and then the others."""
    analysis, tables, jobs = findings.analysis, findings.comparisons, findings.jobs
    found = []
    for place, (fits, table) in enumerate(zip(analysis.compared, tables, strict=True)):
        table = table.loc[ranked_by_criterion(table).index]
        is_primary = place == analysis.primary
        standing = analysis.standing if is_primary else list(table.index[~table["ruled_out"]])
        headline, evidence = _ranking(fits, table, standing, analysis.n_comparisons, jobs)
        if fits[0].joint and analysis.populations:
            evidence.insert(
                0, f"The models were compared as one population, since {analysis.why_pooled}."
            )
        if is_primary and len(standing) > 1 and table["p"].notna().all():
            evidence.append(_what_would_separate(analysis, standing[:2], jobs))
        evidence += _held_out(table)

        name, separate = [*standing, table.index[0]][0], labelled(analysis.by_responses[place])
        if failed := _misfits(separate[name], jobs):
            subject = "it" if f" {name} model" in headline or not standing else name
            headline += f", {'but' if standing else 'and'} {subject} misfits them"
            evidence.append(f"Against sessions simulated from {name}, {listed(failed)}.")
        table = _with_verdicts(table, standing, named=is_primary)
        found.append(Answer(spoken(fits[0].responses), headline, " ".join(evidence), table))
    found.insert(0, found.pop(analysis.primary))
    return found


def _with_verdicts(table: pd.DataFrame, standing: list[str], named: bool) -> pd.DataFrame:
    if table["p"].isna().all():
        return table
    table = table.loc[[*standing, *table.index.drop(standing)]]
    stands = "best" if named and len(standing) == 1 else "possible"
    table.insert(
        0, "verdict", [stands] * len(standing) + ["ruled out"] * (len(table) - len(standing))
    )
    return table


def _ranking(
    fits: Sequence[Fit], table: pd.DataFrame, standing: list[str], n_comparisons: int, jobs: Jobs
) -> tuple[str, list[str]]:
    data = spoken(fits[0].responses)
    best, leader = table.iloc[0], table.index[0]
    scope = count(best["n"], "observation", "observations")
    scope += f" from {whom(fits[0], best['people'])}"
    if not best["people"]:
        return f"Nobody could be fitted on the {data}", ["The fits' statuses below say why."]
    if len(fits) == 1:
        headline = f"The {leader} model was fitted to the {data}"
        return headline, [f"That is {scope}. No rival was scored on these."]
    rival, second = table.iloc[1], table.index[1]
    if fits[0].method == "lsq":
        return f"The {leader} model lies closest to the {data}", [
            f"Over {scope}, its mean squared error is {best['mse']:.4g}, against "
            f"{rival['mse']:.4g} for {second}. Least squares does not penalise extra parameters; "
            "fit by maximum likelihood to choose between models."
        ]

    tests = verdict(labelled(fits), leader, n_comparisons, jobs)
    evidence = [_ruled_out(name, test) for name, test in tests[tests["ruled_out"]].iterrows()]
    if len(elsewhere := tests.index[~tests["ruled_out"]].drop(standing)):
        evidence.append(f"The other responses rule out {listed(elsewhere)}.")
    if len(standing) > 1:
        headline = f"The {data} do not clearly separate {standing[0]} from {listed(standing[1:])}"
        evidence.insert(
            0,
            f"The difference in how well {listed(standing)} predict a new person is not reliable."
            if "loo" in table
            else f"People who followed any of {listed(standing)} could have given these results.",
        )
    elif standing:
        how = "best" if len(fits) > 2 else f"better than {table.index.drop(standing)[0]}"
        headline = f"The {standing[0]} model explains the {data} {how}"
    else:
        headline = f"None of these models accounts for the {data}; {leader} comes closest"
    evidence.append(f"Over {scope}, {_left_out(table) if 'loo' in table else _criteria(table)}")
    return headline, evidence


def _criteria(table: pd.DataFrame) -> str:
    (leader, best), (second, rival) = table.head(2).iterrows()
    by_aic = table["aic"].idxmin()
    return (
        f"{leader} has a BIC {rival['delta_bic']:,.1f} lower than {second}, and the lowest for "
        f"{best['wins_bic']:,} of the {best['people']:,}"
        + ("." if by_aic == leader else f"; AIC prefers {by_aic}.")
    )


def _left_out(table: pd.DataFrame) -> str:
    (leader, _), (second, rival) = table.head(2).iterrows()
    swaying = table["unreliable_loo"].head(2).max()
    return (
        f"{leader} predicts each person from the others better than {second} does, by "
        f"{rival['delta_loo']:,.1f} in log density, with a standard error of "
        f"{rival['error_loo']:,.1f}."
        + f" That estimate is rough for {count(swaying, 'person', 'people')} on whom a fit leans "
        "heavily." * bool(swaying)
    )


def _ruled_out(name: object, test: pd.Series) -> str:
    p = "p < 0.001" if test["p"] < 0.001 else f"p = {test['p']:.3f}"
    if pd.isna(test["expected"]):
        return (
            f"{name} is ruled out: {test['rival']} predicts a person left out better, by "
            f"{-test['observed']:,.1f} in log density ({p})."
        )
    did, would = (
        f"{'trail' if test[key] < 0 else 'lead'}{ending} by {abs(test[key]):,.1f}"
        for key, ending in (("observed", "s"), ("expected", ""))
    )
    return (
        f"{name} is ruled out: against {test['rival']} it {did} in BIC a person, but if it were "
        f"true it would {would} ({p})."
    )


def _what_would_separate(analysis: Analysis, names: list[str], jobs: Jobs) -> str:
    first, second = map(labelled(analysis.by_responses[analysis.primary]).get, names)
    assert first and second
    leads = first.remembered(separations, second, jobs=jobs)
    now, added = max(leads.get("", 0.0), 0.0), leads.drop("", errors="ignore")
    if added.empty or added.max() < max(WORTHWHILE * now, now + WORTHWHILE):
        return (
            f"No simple addition to the schedule would separate {listed(names)} much better; more "
            "people might, and `reafference design` can try other schedules."
        )
    return (
        f"Adding {added.idxmax()} would help to separate {listed(names)}: for a typical person it "
        f"raises the expected lead in log-likelihood from {now:.1f} to {added.max():.1f}."
    )


def _held_out(table: pd.DataFrame) -> list[str]:
    if "held_out" not in table:
        return []
    if not table["tenths"].any():
        return ["No trials could be held out: all need a parameter that earlier ones leave open."]
    if len(table) < 2:
        return []
    (first, _), (second, behind) = table.nsmallest(2, "delta_held_out").iterrows()
    lead, error = behind[["delta_held_out", "error_held_out"]]
    return [
        f"On the {10 * behind.tenths:.0f}% of trials held out, {first} leads {second} by "
        f"{lead:,.1f}" + (f", with a standard error of {error:,.1f}." if error > 0 else ".")
    ]


def _misfits(fit: Fit, jobs: Jobs) -> list[str]:
    if fit.method == "lsq":
        return []
    checks = fit.checks(jobs)
    return [
        MEANINGS[check] for check in checks.loc[~checks["passed"].astype(bool), "check"].unique()
    ]
