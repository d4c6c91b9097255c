"""The report's sentences: the answer, the troubles and the methods."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from textwrap import fill

from reafference.inference.analysis import Analysis
from reafference.inference.comparison import compare, labelled
from reafference.inference.results import Fit
from reafference.models.learner import Learner
from reafference.report.names import listed, spoken
from reafference.trials.runs import count

# A smaller difference in BIC is less than strong evidence on Kass and Raftery's (1995) scale.
CLEAR = 6
TARGETS = {
    "pooled": "all targets shared one state",
    "separate": "each target had its own state, with shared parameters",
    "generalise": "learning generalised across targets",
    "by person": "targets had their own states where they had their own schedules",
}


def whom(fit: Fit, number: int) -> str:
    if fit.settings.average == "group":
        return count(number, "group mean", "group means")
    return count(number, "person", "people")


def answer(fits: Sequence[Fit]) -> tuple[str, str]:
    """What one round shows: a headline, and the evidence for it."""
    table, data = compare(fits), spoken(fits[0].responses)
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
    return (
        f"The {name} model explains the {data} {'best' if fits[2:] else f'better than {second}'}",
        evidence,
    )


def summary(analysis: Analysis) -> str:
    """The answer in plain text, with each round's table and any troubles."""
    parts = []
    for fits in analysis.rounds:
        table = compare(fits).drop(columns=["responses", "people", "n"]).rename_axis(None)
        shown = table.drop(columns=["mse", "aic", "bic"]) if "bic" in table else table
        parts += [
            fill(". ".join(answer(fits)), 100),
            shown.to_string(float_format="{:.1f}".format if "bic" in table else "{:.4g}".format),
        ]
    fits = analysis.fullest
    counts = {name: (f.table["status"] != "ok").sum() for name, f in labelled(fits).items()}
    if doubtful := [f"{name} ({number:,})" for name, number in counts.items() if number]:
        parts.append(fill(f"Some fits have a status to read in fits.csv: {listed(doubtful)}.", 100))
    return "\n\n".join(parts)


def troubles(fit: Fit) -> list[str]:
    """Each trouble that a status names, with how many people have it."""
    counts = Counter(part for status in fit.table["status"] for part in status.split("; "))
    return [
        f"{trouble} ({number:,})" for trouble, number in counts.most_common() if trouble != "ok"
    ]


def _likelihood(fits: dict[str, Fit]) -> list[str]:
    said = ["Each person's parameters maximise the likelihood of their responses."]
    if any(isinstance(fit.model, Learner) for fit in fits.values()):
        said.append(
            "A learner's hidden states and unseen sensations were integrated out by a Kalman "
            "filter; so were lost and masked responses, which were not dropped."
        )
    if any("motor_sd" in fit.estimates and "bias" in fit.estimates for fit in fits.values()):
        said.append(
            "The spike that the first reach gives the likelihood as motor noise vanishes was "
            "discounted, below 0.4 of the hand's scatter from reach to reach."
        )
    if rough := [name for name, fit in fits.items() if not fit.exact]:
        return [
            *said,
            f"For {listed(rough)} the filter, and so the likelihood, may be approximate.",
        ]
    return [*said, "The likelihood is exact."]


def methods(analysis: Analysis) -> str:
    """A paragraph to adapt for a paper."""
    fits = analysis.fullest
    first, named = fits[0], labelled(fits)
    by_source: dict[str, list[str]] = {}
    for name, fit in named.items():
        by_source.setdefault(fit.model.source or "the analyst's own definition", []).append(name)
    said = [f"Models were fitted with reafference {version('reafference')}."]
    said += [
        f"The equations of {listed(names)} follow {source}." for source, names in by_source.items()
    ]
    if any(isinstance(fit.model, Learner) for fit in fits):
        step = first.trials.attrs.get("time_unit", "trial")
        said.append(f"One step of a learner is one {step}, and every state starts at zero.")

    if first.method == "lsq":
        target = {
            None: "each person's trials",
            "cycle": "each person's cycle means",
            "group": "each group's cycle means, with counterbalanced directions aligned",
        }[first.settings.average]
        said.append(f"The noiseless curve was fitted by least squares to {target}.")
    else:
        said += _likelihood(named)
    said.append("The search climbed by SLSQP from the best of several sets of Sobol points.")
    if by_em := [name for name, fit in named.items() if fit.method == "em"]:
        said.append(f"For {listed(by_em)} it served only to check the estimates of EM.")
    if jumpy := [name for name, fit in named.items() if not fit.model.smooth]:
        said.append(
            f"For {listed(jumpy)}, whose likelihood jumps, differential evolution followed."
        )
    for name, fit in named.items():
        held = {
            k: p.default
            for k, p in fit.model.parameters.items()
            if p.held and p.default and k not in fit.table
        }
        limits = [f"{key} = {value:g}" for key, value in {**held, **fit.settings.fix}.items()]
        limits += [
            f"{low:g} ≤ {key} ≤ {high:g}" for key, (low, high) in fit.settings.bounds.items()
        ]
        said += [f"In {name}, {listed(limits)}."] if limits else []
    if "target_angle" in first.trials and first.trials["target_angle"].nunique() > 1:
        for way, words in TARGETS.items():
            if names := [name for name, fit in named.items() if fit.targets == way]:
                said.append(f"In {listed(names)}, {words}.")
    if len(fits) > 1 and first.method != "lsq":
        said.append(
            "Models were compared by AIC and BIC, summed over people and always on the same "
            "observations; a parameter that a person's trials cannot inform was not counted."
        )
    return " ".join(said)
