"""Several models fitted to one table, and compared wherever they predict the same things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import pandas as pd

from reafference.errors import InputError, check_names
from reafference.inference.comparison import by_factor
from reafference.inference.comparison.as_population import as_one_population, why_pool
from reafference.inference.comparison.by_factor import compare_factors
from reafference.inference.comparison.criteria import (
    comparison_table,
    labelled,
    ranked_by_criterion,
)
from reafference.inference.dataset import Dataset, Targets, admit_for
from reafference.inference.extensions import describe_extensions, select_extensions
from reafference.inference.fitting import fit
from reafference.inference.formulas.parsing import sides_of
from reafference.inference.freeing import freeable, words
from reafference.inference.parallel import Jobs
from reafference.inference.parameter_values import STATISTICS
from reafference.inference.results import Fit
from reafference.inference.variants import Variant, model_of
from reafference.models.catalogue import get_model
from reafference.options import check_options
from reafference.progress import LOG
from reafference.spec.model import Model
from reafference.spec.parameters import stem_of


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Several models fitted to one study, and their comparison. `rf.analyse` returns one.

    Models can be compared only on the same responses. So every model is fitted to the responses
    that all of them predict, and those that predict more are fitted again to each larger set.
    `analysis["mle"]` is the `Fit` of that model to the most responses.

    Attributes:
        best: The name of the one model that is not ruled out. None if several remain, if none does,
            or if there was no rival.
        standing: The names of the models that are not ruled out, best first. They are those
            compared on the largest set of responses that several models predict, less any that
            another set rules out.
        comparison: A table with a row for each model and set of responses, and the columns of
            `rf.compare`. Its `p` is also corrected for the number of sets.
        factors: Where variants were fitted by likelihood, `rf.compare_factors` of them.
        table: Everyone's estimates, with a row for each model, set of responses and subject, and
            the columns of `Fit.table`.
        fits: Every `Fit`, one for each model and set of responses.
        populations: Where separate fits would mislead, each model's hierarchical fit to everyone as
            one population. The comparison is then of these. Otherwise it is empty.
        why_pooled: Why the models were compared as one population, or "".
        warnings: A sentence for each hierarchical fit whose chains did not converge.
        jobs: Where the comparison's refits run, as in `rf.fit`.
    """

    fits: Sequence[Fit]
    populations: Sequence[Fit] = ()
    why_pooled: str = ""
    jobs: Jobs = None

    @property
    def by_responses(self) -> list[list[Fit]]:
        """The fits in lists that can each be compared, from the fewest responses to the most."""
        groups: dict[tuple[str, str], list[Fit]] = {}
        for one in sorted(self.fits, key=lambda one: len(one.responses)):
            groups.setdefault((one.observations, one.settings.estimator), []).append(one)
        return list(groups.values())

    @property
    def fullest(self) -> list[Fit]:
        """Each model's fit to the most responses."""
        by_name = {name: one for fits in self.by_responses for name, one in labelled(fits).items()}
        return list(by_name.values())

    @property
    def compared(self) -> list[list[Fit]]:
        """For each set of responses, the fits that are compared: hierarchical, if there are any."""
        pooled = {fits[0].responses: fits for fits in Analysis(self.populations).by_responses}
        return [pooled.get(fits[0].responses, fits) for fits in self.by_responses]

    @property
    def n_comparisons(self) -> int:
        """The number of sets of responses on which models have rivals, and so can be ruled out."""
        return max(1, sum(len(fits) > 1 for fits in self.by_responses))

    def comparison_tables(self, held_out: bool, jobs: Jobs) -> list[pd.DataFrame]:
        """`rf.compare` for each set of responses, worked out once."""
        if held_out not in self._memory:
            LOG.info("Comparing the models")
            self._memory[held_out] = [
                comparison_table(fits, self.n_comparisons, held_out, jobs) for fits in self.compared
            ]
        return self._memory[held_out]

    @cached_property
    def _memory(self) -> dict[bool, list[pd.DataFrame]]:
        return {}

    @property
    def _tables(self) -> list[pd.DataFrame]:
        return self.comparison_tables(False, self.jobs)

    @property
    def comparison(self) -> pd.DataFrame:
        """`rf.compare` for each set of responses in turn, as one table."""
        return pd.concat(self._tables).reset_index()

    @property
    def primary(self) -> int:
        """The place in `by_responses` of the largest set on which models have rivals."""
        sizes = list(map(len, self.by_responses))
        return max(range(len(sizes)), key=lambda place: (sizes[place] > 1, place))

    @property
    def standing(self) -> list[str]:
        """The models of the primary comparison that no comparison rules out, best first."""
        out = {name for table in self._tables for name in table.index[table["ruled_out"]]}
        ranked = ranked_by_criterion(self._tables[self.primary])
        return [name for name in ranked.index if name not in out]

    @property
    def best(self) -> str | None:
        """The model that the headline names, or None if the data do not single one out."""
        standing = self.standing
        return standing[0] if len(standing) == 1 < len(self.by_responses[self.primary]) else None

    @property
    def factors(self) -> pd.DataFrame:
        """`rf.compare_factors` for the primary comparison, if that is of variants."""
        fits = self.compared[self.primary]
        if fits[0].method != "lsq" and any(fit.settings.variant for fit in fits):
            return compare_factors(fits)
        return pd.DataFrame(columns=by_factor.COLUMNS)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, set of responses and subject."""
        tables = [
            one.table.reset_index().assign(
                model=name,
                responses="+".join(one.responses),
                method=one.method,
                targets=one.targets,
            )
            for fits in self.by_responses
            for name, one in labelled(fits).items()
        ]
        table, trials = pd.concat(tables, ignore_index=True), self.fits[0].trials
        if "group" in trials:
            table["group"] = table["subject"].map(
                trials.groupby("subject", observed=True)["group"].first()
            )
        labels = "model", "responses", "subject", "group", "method", "targets"
        first = [name for name in labels if name in table]
        return table[[*first, *table.columns.drop([*first, *STATISTICS]), *STATISTICS]]

    def __getitem__(self, model: str) -> Fit:
        by_name = labelled(self.fullest)
        check_names("model", [model], by_name)
        return by_name[model]

    @property
    def warnings(self) -> list[str]:
        """A sentence for each hierarchical fit whose chains did not converge."""
        said = [fit.warning for fit in self.fits if fit.warning]
        if rough := list(dict.fromkeys(fit.name for fit in self.populations if fit.warning)):
            said.append(
                f"The comparison as one population rests on fits that did not converge: "
                f"{', '.join(rough)}. Their scores are rough, though the verdict allows for the "
                "disagreement between their chains. Each person's own estimates are not affected."
            )
        return list(dict.fromkeys(said))

    def __repr__(self) -> str:
        parts = self.comparison.to_string(index=False), describe_extensions(self.fits)
        return "\n".join([*self.warnings, *parts]).rstrip()


Result = Fit | Sequence[Fit] | Analysis


def as_analysis(result: Result) -> Analysis:
    if isinstance(result, Analysis):
        return result
    fits = [result] if isinstance(result, Fit) else list(result)
    if not fits or not all(isinstance(one, Fit) for one in fits):
        raise InputError("Expected a fit, a list of fits or an analysis.")
    return Analysis(fits)


def fit_models(
    models: Sequence[str | Model | Variant],
    trials: pd.DataFrame,
    *,
    responses: str | Sequence[str] | None = None,
    **options: Any,
) -> Analysis:
    """Fit every model to the responses that all predict, then some to the fuller sets they can.

    A name in `fix`, `bounds`, `free`, `formula`, `vary`, `share` or `priors` applies to each model
    that has it. Unless `free` is given, every model gets the extensions that the study demands.
    """
    check_settings(options | {"responses": responses})
    chosen = list(dict.fromkeys(m if isinstance(m, Variant) else get_model(m) for m in models))
    plain = list(dict.fromkeys(map(model_of, chosen)))
    trials = admit_for(plain, trials)
    sets = response_sets(plain, trials, responses, options.get("targets"))
    own = dict(zip(plain, options_for(plain, trials, options), strict=True))
    fullest, able = sets[-1]
    # Variants that free parameters ask that very question, so it is not answered for them.
    asked = options.get("free") is not None or any(
        isinstance(m, Variant) and m.free for m in chosen
    )
    needed = {} if asked else select_extensions(trials, fullest, {m: own[m] for m in able})
    if needed:
        own = dict(
            zip(plain, options_for(plain, trials, options | {"free": [*needed]}), strict=True)
        )
    fits = []
    for each, able in sets:
        for model in (model for model in chosen if model_of(model) in able):
            LOG.info("Fitting %s to %s", model.name, ", ".join(each))
            fits.append(fit(model, trials, responses=each, **own[model_of(model)]))
    return Analysis([replace(f, settings=replace(f.settings, demanded=needed)) for f in fits])


def pooled(analysis: Analysis, population: bool | None, jobs: Jobs) -> Analysis:
    """The analysis with its models compared as one `population`: if asked, or if need be."""
    analysis, first = replace(analysis, jobs=jobs), analysis.fits[0]
    contests = [fits for fits in analysis.by_responses if len(fits) > 1]
    if population and (first.settings.estimator != "ml" or not contests):
        raise InputError("`population` compares several models that were fitted by ml or em.")
    if population is False or first.settings.estimator != "ml" or not contests:
        return analysis
    why = "that was asked for" if population else why_pool(contests[0])
    if why:
        LOG.info("Fitting the models as one population")
    try:
        fits = [as_one_population(one, jobs) for fits in contests for one in fits] if why else []
    except InputError:  # too few people inform some parameter
        if population:
            raise
        return analysis
    return replace(analysis, populations=fits, why_pooled=why)


def check_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `rf.fit`'s options that were given, once their names and types are right."""
    given = {key: value for key, value in options.items() if value is not None}
    check_options(fit, given)
    return given


def response_sets(
    models: Sequence[Model],
    trials: pd.DataFrame,
    responses: str | Sequence[str] | None,
    targets: Targets | None,
) -> list[tuple[tuple[str, ...], list[Model]]]:
    """The responses that all predict, then each fuller set, with the models that predict them."""
    scored = {}
    for model in models:
        dataset = _shaped(model, trials, targets)
        dataset.require_responses()
        scored[model] = set(dataset.responses)
    if responses is not None:
        asked = [responses] if isinstance(responses, str) else responses
        check_names("response", asked, sorted(set.union(*scored.values())))
        scored = {model: own.intersection(asked) for model, own in scored.items()}
    shared = set.intersection(*scored.values())
    if not shared:
        raise InputError("These models have no response in common. Fit them separately.")
    sets = dict.fromkeys(tuple(sorted(each)) for each in (shared, *scored.values()))
    return [
        (each, [model for model in models if scored[model].issuperset(each)])
        for each in sorted(sets, key=len)
    ]


def options_for(
    models: Sequence[Model], trials: pd.DataFrame, options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """For each model, the options that were given, without the parameters that it lacks."""
    rest = check_settings(options)
    naming = {key: dict(rest.pop(key, {})) for key in ("fix", "bounds", "priors")}
    naming["formula"] = sides_of(rest.pop("formula", None))
    share = [] if rest.get("share") in ("all", ["all"]) else rest.pop("share", [])
    naming["share"] = dict.fromkeys([share] if isinstance(share, str) else share)
    naming["free"] = dict.fromkeys(words(rest.pop("free", None)))
    if not isinstance(rest.get("vary"), str):  # a column alone serves every parameter
        naming["vary"] = dict(rest.pop("vary", {}))
    naming = {key: given for key, given in naming.items() if given}
    if not naming:
        return [rest] * len(models)

    def sought(name: str) -> str:  # a level or a slope exists only once its parameter varies
        stem = stem_of(name).partition(":")[0]
        varies = "vary" in rest or stem in {*naming.get("vary", {}), *naming.get("formula", {})}
        return stem if varies else name

    def own(known: set[str]) -> dict[str, Any]:
        kept: dict[str, Any] = {
            key: {k: v for k, v in naming[key].items() if sought(k) in known} for key in naming
        }
        lists = {key: list(kept[key]) for key in ("share", "free") if key in kept}
        formula = [f"{name} ~ {right}" for name, right in kept.pop("formula", {}).items()]
        return kept | lists | ({"formula": formula} if formula else {})

    names = [{*freeable(_shaped(model, trials, options.get("targets")).model)} for model in models]
    check_names("parameter", map(sought, chain(*naming.values())), sorted(set().union(*names)))
    return [rest | own(known) for known in names]


def known_names(model: Model) -> set[str]:
    """Its parameters, and the names that stand for all of one's levels."""
    return {*model.parameters, *map(stem_of, model.parameters)}


def _shaped(model: Model, trials: pd.DataFrame, targets: Targets | None) -> Dataset:
    return Dataset(model, trials, targets="generalise" if targets == "generalise" else "pooled")
