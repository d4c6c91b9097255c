"""What the measures show, in the sentences of a results section. Overall tests come first."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reafference.measures.classical_tests import Tested, t_test
from reafference.measures.positions import response_of
from reafference.measures.study_measures import SENSITIVITY, Measures
from reafference.report.measured_study import MeasuredStudy
from reafference.report.text.wording import (
    axis_label,
    axis_name,
    listed,
    named_level,
    short_unit,
    spoken_measure,
)
from reafference.spec.parameters import stem_of

LEVEL = 0.05
MOST_LISTED, MOST_MEANS, MOST_CLUSTERS = 8, 4, 3  # in a sentence; the tables have the rest
BETWEEN = " between the groups"
SYMBOLS = {"partial eta squared": "partial η²"}

Verbs = tuple[str, str, str]  # for a rise, a fall, and neither


def number(value: float) -> str:
    return (f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}").replace("-", "−")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def statistic(test: Any) -> str:
    """As in "F(2, 27) = 9.85", from a row of `rf.measure_tests`."""
    freedom = ", ".join(f"{round(df, 1):g}" for df in (test.df1, test.df2) if not np.isnan(df))
    return f"{test.test[-1]}({freedom}) = {test.statistic:.2f}".replace("-", "−")


def effect_size(test: Any) -> str:
    size = f"{test.size:.2f} [{test.size_low:.2f}, {test.size_high:.2f}]".replace("-", "−")
    return f"{SYMBOLS.get(test.size_name, test.size_name)} = {size}"


def _result(test: Any) -> str:
    return f"{statistic(test)}, {p_value(test.p)}, {effect_size(test)}"


def _estimate(test: Any, unit: str) -> str:
    """With as many decimals as give its interval's half-width two digits."""
    half = (test.high - test.low) / 2
    decimals = int(np.clip(1 - np.floor(np.log10(half)), 0, 8)) if half > 0 else 2
    value, low, high = (
        f"{x:.{decimals}f}".replace("-", "−") for x in (test.estimate, test.low, test.high)
    )
    return f"{value}{unit} [{low}, {high}]"


def definitions(measures: Measures) -> dict[str, str]:
    """Each measure in words."""
    windows, found = measures.windows, {}
    for name, averages in measures.averages.items():
        response = response_of(averages.series).replace("_", " ")
        if name in windows.settings:
            found[name] = f"the mean {response} over {windows.described(windows.settings[name])}"
        else:
            found[name] = (
                f"the share of a single {name[len(SENSITIVITY) + 1 : -1].replace('_', ' ')} that "
                f"the next {response} opposes: the slope of its change on that perturbation's size"
            )
    return found


class Finding(NamedTuple):
    """Of one measure: a short `claim`, its supporting `paragraph`, and any groups `left_out`."""

    measure: str
    claim: str
    paragraph: str
    left_out: str


def findings_of(measures: Measures) -> list[Finding]:
    return [
        _Sentences(measures, str(stem), own).finding()
        for stem, own in measures.tests.groupby("measure", sort=False)
    ]


def headline(measures: Measures) -> str:
    """Up to two claims. Changes within people come first, as a design is built for them."""
    settings = measures.windows.settings
    plain = {name for name in settings if name == stem_of(name) and not settings[name].baseline}
    found = sorted(findings_of(measures), key=lambda finding: finding.measure in plain)
    if not found:
        return ""
    leading = [one for one in found if (one.measure in plain) == (found[0].measure in plain)]
    leading = [one for one in leading if one.claim][:2]
    claims, names = [one.claim for one in leading], [spoken_measure(one.measure) for one in leading]
    said = [claim.removeprefix(name) for claim, name in zip(claims, names, strict=True)]
    if said[1:] and said[0] == said[1] and said[0].startswith((" differed", " did not")):
        claims = [listed(names) + said[0]]
    elif all(claim.endswith(BETWEEN) for claim in claims):  # said once
        claims[1:] = [claim.removesuffix(BETWEEN) for claim in claims[1:]]
    left_out = list(dict.fromkeys(one.left_out for one in leading if one.left_out))
    return capitalised("; ".join(claims)) + (
        f" (leaving out {listed(left_out)})" if left_out else ""
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class _Sentences:
    def __init__(self, measures: Measures, stem: str, tests: pd.DataFrame) -> None:
        self._measures, self._stem, self._tests = measures, stem, tests
        self._names = [name for name in measures.averages if stem_of(name) == stem]
        self._by, self._spoken = ":".join(measures.positions.by), spoken_measure(stem)
        series, trials = measures.averages[self._names[0]].series, measures.positions.table
        unitless = stem == SENSITIVITY or "(" not in axis_label(series, trials)
        unit = short_unit(trials)
        self._unit = "" if unitless else unit if unit == "°" else f" {unit}"

    def _rows(self, kind: str, effect: str | None = None) -> list[Any]:
        tests = self._tests[self._tests["kind"] == kind]
        return list((tests if effect is None else tests[tests["effect"] == effect]).itertuples())

    def _in(self, groups: Iterable[str]) -> str:
        names = [named_level(self._by, group) for group in groups if group]
        return f" in {listed(names)}" if names else ""

    def finding(self) -> Finding:
        said = [
            *map(self._overall, self._overall_tests()),
            *self._cells(),
            *map(self._trend, self._rows("trend")),
        ]
        having = self._measures.table[self._names].notna().all(axis=1)
        left_out = _groups_without(self._measures, having.index[having])
        if said and left_out:
            said.append(f"this leaves out {left_out}, with fewer than two people to measure.")
        return Finding(self._stem, self._claim(), " ".join(map(capitalised, said)), left_out)

    def _overall_tests(self) -> list[Any]:
        """Interactions first, since they qualify the rest."""
        return sorted(self._rows("overall"), key=lambda test: -test.effect.count(" × "))

    def _among(self, effect: str) -> str:
        if effect in ("group", self._by) or effect in self._measures.positions.by:
            return "between the groups" if effect == "group" else f"by {effect}"
        return f"between {listed(effect.replace('_', ' ').split('/'))}"

    def _overall(self, test: Any) -> str:
        if test.effect == "mean":
            return f"{self._spoken} was {_estimate(test, self._unit)} ({_result(test)})."
        return f"{self._effect(test)} ({'interaction: ' * (' × ' in test.effect)}{_result(test)})."

    def _effect(self, test: Any) -> str:
        differed = "differed" if test.p < LEVEL else "did not differ reliably"
        first, *others = test.effect.split(" × ")
        how = " and ".join(map(self._among, others))
        what = f"the difference in {self._spoken} {how}" if others else self._spoken
        return f"{what} {differed} {self._among(first)}"

    def _cells(self) -> Iterator[str]:
        """What lies behind the overall tests: each change within people, or each group's mean."""
        changes, means = self._rows("pair", "within"), self._rows("mean")
        if self._stem != SENSITIVITY and 0 < len(changes) <= MOST_LISTED:
            for (level, versus), tests in groupby(
                sorted(changes, key=attrgetter("level", "versus")), attrgetter("level", "versus")
            ):
                each = [
                    f"{_estimate(t, self._unit)}{self._in([t.within])} ({_result(t)})"
                    for t in tests
                ]
                yield f"from {versus} to {level} it changed by {listed(each)}."
        elif 1 < len(means) <= MOST_MEANS:
            tested = self._stem == SENSITIVITY or self._is_a_change()
            each = [
                _estimate(t, self._unit)
                + f" for {spoken_measure(t.level)}" * bool(t.level)
                + self._in([t.within])
                + f" ({_result(t)})" * tested
                for t in means
            ]
            yield f"it was {listed(each)}."
        if len(self._names) == 1 and len(means) > 1 and self._is_a_change() and self._everyone:
            yield (
                f"over all the groups it was {_estimate(self._everyone, self._unit)} "
                f"({_result(self._everyone)})."
            )

    @cached_property
    def _everyone(self) -> Tested | None:
        return t_test(self._measures.table[self._names[0]].dropna().to_numpy())

    def _is_a_change(self) -> bool:
        window = self._measures.windows.settings.get(self._names[0])
        return bool(window and window.baseline)

    def _trend(self, test: Any) -> str:
        moved = (
            "had no reliable linear trend"
            if test.p >= LEVEL
            else "rose"
            if test.estimate > 0
            else "fell"
        )
        which = f"at {test.level}, it" if test.level else "it"
        return f"{which} {moved} with {test.effect} (slope {_estimate(test, '')}, {_result(test)})."

    def _claim(self) -> str:
        overall, changes, means = (
            self._overall_tests(),
            self._rows("pair", "within"),
            self._rows("mean"),
        )
        if self._stem == SENSITIVITY:
            tests = means or overall
            levels = {t.level or self._names[0][len(SENSITIVITY) + 1 : -1]: False for t in tests}
            for t in tests:
                levels[t.level or next(iter(levels))] |= t.p_holm < LEVEL
            learned, rest = (
                [k.replace("_", " ") for k in levels if levels[k] == own] for own in (True, False)
            )
            if not learned:
                return f"people did not reliably adapt to a single {listed(rest)}"
            return f"people adapted to a single {listed(learned)}" + (
                f", but not reliably to a {listed(rest)}" if rest else ""
            )
        # Groups are told apart only if a test says that they differ.
        if len(self._names) == 2 and changes:
            verbs = "rose", "fell", "did not change reliably"
            how = f" from {changes[0].versus} to {changes[0].level}"
            within = [t for t in overall if "/" in t.effect]
            if any(t.p < LEVEL for t in within[:-1]):
                return self._signs(changes, verbs, how)
            change = np.mean([t.estimate for t in changes])
            return self._sign(change, within[-1].p, verbs) + how if within else ""
        if len(self._names) == 1 and self._is_a_change() and self._everyone:
            verbs = "was above zero", "was below zero", "was not reliably different from zero"
            if means and (
                any(t.p < LEVEL for t in overall) or all(t.p_holm < LEVEL for t in means)
            ):
                return self._signs(means, verbs, "")
            return self._sign(self._everyone.estimate, self._everyone.p, verbs)
        if not overall:
            return ""
        if overall[0].effect == "mean":
            return f"{self._spoken} was {number(overall[0].estimate)}{self._unit}"
        return self._effect(next((test for test in overall if test.p < LEVEL), overall[-1]))

    def _sign(self, estimate: float, p: float, verbs: Verbs) -> str:
        return f"{self._spoken} {verbs[int(estimate < 0) if p < LEVEL else 2]}"

    def _signs(self, tests: list[Any], verbs: Verbs, how: str) -> str:
        up, down = (
            [t.within for t in tests if t.p_holm < LEVEL and sign * t.estimate > 0]
            for sign in (1, -1)
        )
        rest = [t.within for t in tests if t.within not in (*up, *down)]
        if len(rest) == len(tests) or len(tests) > MOST_LISTED:
            moved = [
                f"{verb}{how} in {len(own)} of {len(tests)} groups"
                for verb, own in zip(verbs, (up, down), strict=False)
                if own
            ]
            return f"{self._spoken} {listed(moved or [verbs[2] + how])}"
        every = len(tests) > 1 and len(tests) in (len(up), len(down))
        moved = [
            f"{verb}{how}{' in every group' if every else self._in(own)}"
            for verb, own in zip(verbs, (up, down), strict=False)
            if own
        ]
        return f"{self._spoken} {listed(moved)}" + f", but not reliably{self._in(rest)}" * bool(
            rest
        )


def _groups_without(measures: Measures, people: pd.Index) -> str:
    """In words, the groups that have fewer than two of these people."""
    groups = measures.positions.groups
    counts = groups[people].value_counts(sort=False)[groups.dropna().unique()]
    names = list(counts.index[counts < 2])
    if len(names) > MOST_MEANS:
        return f"{len(names)} groups"
    return f"the group{'s' * (len(names) > 1)} {listed(names)}" if names else ""


def about_clusters(measures: Measures) -> list[str]:
    """For each response, where the groups' curves differ."""
    if measures.positions.groups.nunique() < 2:
        return []
    said, step = [], measures.axis.step
    for series, curves in measures.compared.items():
        own = measures.clusters[measures.clusters["response"] == series]
        own = own[own["p"] < LEVEL]
        spans = [
            f"{np.floor(row.first):g} to {np.ceil(row.last):g} ({p_value(row.p)})"
            for row in own.nlargest(MOST_CLUSTERS, "mass").sort_values("first").itertuples()
        ]
        among = f"in {len(own)} stretches, most of all " * (len(own) > MOST_CLUSTERS)
        where = (
            f"differed {among}over {step}s {listed(spans)}"
            if spans
            else "did not differ reliably anywhere"
        )
        left_out = _groups_without(measures, curves.index)
        test = "a cluster permutation test" + f" that leaves out {left_out}" * bool(left_out)
        said.append(f"By {test}, the groups' {axis_name(series)} {where}.")
    return said


def in_plain_text(study: MeasuredStudy) -> list[str]:
    """For a terminal: any windows that were chosen by rule, and then every finding."""
    measures, said = study.measures, []
    if measures.by_rule and measures.windows.settings:
        each = "; ".join(f"{name} is {words}" for name, words in definitions(measures).items())
        said.append(f"Windows were chosen by rule: {each}.")
    return [*said, *(one.paragraph for one in findings_of(measures)), *about_clusters(study.drawn)]
