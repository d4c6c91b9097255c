"""The answer as the command line prints it, and the count of each status."""

from collections import Counter

import pandas as pd

from reafference.inference.analysis import Analysis
from reafference.inference.comparison.criteria import labelled
from reafference.inference.extensions import describe_extensions
from reafference.inference.results import Fit
from reafference.inference.status import OK
from reafference.report.findings import Findings, of_model
from reafference.report.text.answers import answers
from reafference.report.text.measure_sentences import headline
from reafference.report.text.wording import listed


def summary(analysis: Analysis, held_out: bool = False) -> list[str]:
    """The answer in plain text: each comparison with its table, the contrasts, and any troubles."""
    parts = list(analysis.warnings)
    findings = Findings(analysis, held_out=held_out, jobs=analysis.jobs)
    for found in answers(findings):
        if "bic" in found.table:
            columns, number = "^(verdict|parameters|delta_|error_loo|wins_bic|protected)", "{:.2f}"
        else:
            columns, number = "mse|parameters|delta_held", "{:.4g}"
        shown = found.table.filter(regex=columns).rename_axis(None)
        parts += [
            f"{found.headline}. {found.evidence}",
            shown.to_string(float_format=number.format),
        ]
    if len(factors := findings.factors):
        parts.append(
            factors.drop(columns="models").to_string(index=False, float_format="{:.2f}".format)
        )
    parts += filter(None, [claim and f"{claim}." for claim in [headline(findings.measures)]])
    fits = analysis.fullest
    parts += filter(None, [describe_extensions(fits)])
    for name, fit in labelled(fits).items():
        if fit.settings.formula:
            own = of_model(findings.effects, name).drop(columns="model")
            own = own[own["parameter"].isin(fit.settings.formula)]
            parts.append(f"Effects in {name}, on the link scale:\n{_as_text(own)}")
        elif (fit.model.vary or fit.settings.between) and len(table := fit.contrasts()):
            shown = table.loc[:, (table != "").any() & (table != OK).any()]
            parts.append(f"Differences in {name}:\n{_as_text(shown)}")
    counts = {name: f.where(lambda s: not s.ok).sum() for name, f in labelled(fits).items()}
    if doubtful := [f"{name} ({number:,})" for name, number in counts.items() if number]:
        parts.append(f"Some fits have a status to read in fits.csv: {listed(doubtful)}.")
    return parts


def _as_text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format="{:.3g}".format, max_rows=30)


def troubles(fit: Fit) -> list[str]:
    """Each trouble that a status names, with how many people have it."""
    counts = Counter(each for who in fit.table.index for each in fit.statuses[who].troubles)
    return [f"{trouble} ({number:,})" for trouble, number in counts.most_common()]
