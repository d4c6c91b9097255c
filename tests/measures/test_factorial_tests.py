"""The tests of measures, against sums of squares and other routines. The numbers are random."""

from itertools import groupby, product

import null_measures
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

import reafference as rf
from reafference.measures.cluster_permutation import clusters


def table(columns, seed=0, people=18, **labels):
    values = np.random.default_rng(seed).normal(size=(people, len(columns)))
    return pd.DataFrame(values, columns=columns).assign(**labels)


def overall(measures, **options):
    return rf.measure_tests(measures, **options).query("kind == 'overall'").set_index("effect")


def test_groups_come_in_numerical_order_and_the_overall_test_first():
    measures = table(["x"], group=["10", "2", "1.5"] * 6)
    tests = rf.measure_tests(measures)
    assert tests["kind"].tolist() == ["overall"] + ["pair"] * 3 + ["mean"] * 3
    assert tests["within"][-3:].tolist() == ["1.5", "2", "10"]
    groups = [own["x"] for _, own in measures.groupby("group")]
    assert tests["p"][0] == pytest.approx(stats.f_oneway(*groups).pvalue)
    between = sum(len(own) * (own.mean() - measures["x"].mean()) ** 2 for own in groups)
    assert tests["size"][0] == pytest.approx(between / (measures["x"].var() * 17))


def test_two_factors_between_people_are_tested_as_type_three():
    measures = table(["x"], people=22, age=["young", "old"] * 11, drug=["a"] * 10 + ["b"] * 12)
    known = anova_lm(ols("x ~ C(age, Sum) * C(drug, Sum)", measures).fit(), typ=3)
    assert overall(measures, by=["age", "drug"])["p"].tolist() == pytest.approx(
        known["PR(>F)"][1:4].tolist()
    )


def test_two_factors_within_people():
    measures = table(["x[a:p]", "x[b:p]", "x[a:q]", "x[b:q]"])
    long = measures.reset_index().melt("index")
    long = long.assign(first=long["variable"].str[2], second=long["variable"].str[4])
    known = AnovaRM(long, "value", "index", ["first", "second"]).fit().anova_table
    found = overall(measures)
    assert found.index.tolist() == ["a/b", "p/q", "a/b × p/q"]
    assert found["p"].tolist() == pytest.approx(known["Pr > F"].tolist())


def test_three_levels_get_hotellings_test():
    measures = table(["x[a]", "x[b]", "x[c]"])
    steps = np.diff(measures.to_numpy())
    squared = 18 * steps.mean(0) @ np.linalg.solve(np.cov(steps.T), steps.mean(0))
    assert overall(measures)["p"].item() == pytest.approx(stats.f.sf(squared * 16 / 34, 2, 16))


def test_unequal_groups_get_welchs_test():
    measures = table(["x"], group=[0] * 5 + [1] * 13)
    known = stats.ttest_ind(measures["x"][:5], measures["x"][5:], equal_var=False)
    assert overall(measures)["p"].item() == pytest.approx(known.pvalue)


def test_an_effect_sizes_interval_inverts_the_noncentral_t():
    test = rf.measure_tests(table(["x"]) + 0.5).iloc[0]
    ends = np.array([test["size_low"], test["size_high"]]) * np.sqrt(18)
    assert stats.nct.cdf(test["statistic"], 17, ends) == pytest.approx([0.975, 0.025], abs=1e-4)


def test_a_trend_is_the_regression_on_a_column():
    measures = table(["x", "age"])
    found = rf.measure_tests(measures, trend="age").query("kind == 'trend'").iloc[0]
    assert found["estimate"] == pytest.approx(np.polyfit(measures["age"], measures["x"], 1)[0])
    assert found["p"] == pytest.approx(stats.pearsonr(measures["age"], measures["x"]).pvalue)


@pytest.mark.parametrize(
    "measures",
    [
        table(["x"], people=1),
        table(["x"]) * 0,
        table(["x"], people=2, group=[1, 2]),
        table(["x"]) * np.nan,
    ],
)
def test_what_cannot_be_tested_is_not(measures):
    assert rf.measure_tests(measures).empty


def test_a_cluster_is_found_where_the_groups_differ_though_points_are_missing():
    random, groups = np.random.default_rng(0), pd.Series(np.arange(20) % 2)
    curves = pd.DataFrame(random.normal(size=(20, 60)))
    curves.loc[groups == 1, 20:29] += 3
    curves = curves.mask(random.random(curves.shape) < 0.1)
    found = clusters(curves, groups).query("p < 0.05")
    assert found[["first", "last"]].to_numpy().tolist() == [[20, 29]]
    F = stats.f_oneway(
        *(curves.loc[groups == k, 20:29] for k in (0, 1)), nan_policy="omit"
    ).statistic
    assert found["mass"].item() == pytest.approx(F.sum())


def test_few_people_get_the_exact_permutation_p():
    curves = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 10)))
    curves[3:] += 20
    assert clusters(curves, pd.Series([0] * 3 + [1] * 3))["p"].item() == pytest.approx(2 / 20)


def test_one_groups_p_is_that_of_trying_every_sign():
    curves = np.random.default_rng(0).normal(0.9, size=(7, 12))

    def largest(flipped):
        test = stats.ttest_1samp(flipped, 0)
        runs = groupby(zip(test.pvalue < 0.05, test.statistic**2, strict=True), lambda x: x[0])
        return max([sum(F for _, F in run) for above, run in runs if above], default=0)

    null = [largest(curves * np.c_[list(signs)]) for signs in product([1, -1], repeat=7)]
    found = clusters(pd.DataFrame(curves), pd.Series([0] * 7)).nlargest(1, "mass")
    assert found["mass"].item() == pytest.approx(null[0])
    assert found["p"].item() == pytest.approx(np.mean(np.array(null) >= null[0] - 1e-9))


def test_null_studies_are_seldom_significant():
    p = pd.DataFrame(map(null_measures.p_values, range(8)))
    assert p.shape[1] > 20
    assert (p < 0.05).mean(axis=None) < 0.15
