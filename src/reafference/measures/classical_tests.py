"""t tests, analysis of variance and trends, from SciPy and statsmodels, with their effect sizes."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import nctdtrinc
from statsmodels.multivariate.manova import MANOVA
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.oneway import anova_oneway, confint_noncentrality

from reafference.trials.runs import Array

LEVEL = 0.95
UNEQUAL = 1.5  # groups whose sizes differ by more are not assumed to have one variance


class Tested(NamedTuple):
    """`estimate` is in the measure's unit, and `size` is standardised. Both have 95% intervals."""

    test: str
    statistic: float
    df1: float
    df2: float
    p: float
    size_name: str
    size: float
    size_low: float
    size_high: float
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def t_test(first: Array, second: Array | None = None, paired: bool = False) -> Tested | None:
    """One sample against 0, which may be of `paired` differences; or Welch's test of two."""
    samples = [first] if second is None else [first, second]
    if min(map(len, samples)) < 2 or not _varies(*samples):
        return None
    if second is None:
        found, name = stats.ttest_1samp(first, 0), "paired t" if paired else "one-sample t"
    else:
        found, name = stats.ttest_ind(first, second, equal_var=False), "Welch's t"
    estimate = first.mean() - (0 if second is None else second.mean())
    freedom = sum(len(sample) - 1 for sample in samples)
    d = estimate / np.sqrt(sum(sample.var() * len(sample) for sample in samples) / freedom)
    # Cohen's d is a t statistic on another scale, so the noncentral t gives its interval.
    scale = np.sqrt(sum(1 / len(sample) for sample in samples))
    ends = nctdtrinc(freedom, [(1 + LEVEL) / 2, (1 - LEVEL) / 2], d / scale) * scale
    size = "dz" if paired else "d", d, ends[0], ends[1]
    return Tested(
        name,
        found.statistic,
        np.nan,
        found.df,
        found.pvalue,
        *size,
        estimate,
        *found.confidence_interval(LEVEL),
    )


def anova(scores: Array, cell: Array, contrasts: Array) -> Tested | None:
    """Whether `contrasts[effect, cell]` of the cells' means of `scores[person, score]` are all 0.

    With one score this is the usual F test, of type III. Several, from a within-person factor of
    over two levels, get Pillai's trace, which does not assume sphericity.
    """
    design = np.eye(contrasts.shape[1])[cell]
    counts, by_cell = design.sum(0), [scores[cell == k] for k in range(design.shape[1])]
    residuals = np.vstack([own - own.mean(0) for own in by_cell if len(own)])
    if (
        counts.min() < 2
        or not _varies(*by_cell)
        or np.linalg.matrix_rank(residuals) < scores.shape[1]
    ):
        return None
    unequal = counts.max() > UNEQUAL * counts.min() and all(map(_varies, by_cell))
    if scores.shape[1] > 1:
        row = (
            MANOVA(scores, design)
            .mv_test([("", contrasts)])
            .results[""]["stat"]
            .loc["Pillai's trace"]
        )
        name, tested = (
            "multivariate F",
            row[["F Value", "Num DF", "Den DF", "Pr > F"]].to_numpy(float),
        )
    elif unequal and len(contrasts) == len(counts) - 1 and np.allclose(contrasts.sum(1), 0):
        welch = anova_oneway([own[:, 0] for own in by_cell], use_var="unequal")
        name, tested = "Welch's F", [welch.statistic, *welch.df, welch.pvalue]
    else:
        fitted = OLS(scores[:, 0], design).fit(
            cov_type="HC3" if unequal else "nonrobust", use_t=True
        )
        found, name = fitted.f_test(contrasts), "robust F" if unequal else "F"
        tested = [found.fvalue, found.df_num, found.df_denom, found.pvalue]
    F, df1, df2, p = map(float, tested)
    noncentrality = np.nan_to_num(confint_noncentrality(F, (df1, df2), 1 - LEVEL))
    low, high = noncentrality / (noncentrality + df1 + df2 + 1)
    return Tested(name, F, df1, df2, p, "partial eta squared", F * df1 / (F * df1 + df2), low, high)


def trend(x: Array, y: Array) -> Tested | None:
    """The slope of a straight line through the people, and Pearson's correlation."""
    if len(x) < 4 or not (_varies(x) and _varies(y)):
        return None
    line, freedom = stats.linregress(x, y), len(x) - 2
    ends = line.slope + line.stderr * np.array(stats.t.interval(LEVEL, freedom))
    low, high = stats.pearsonr(x, y).confidence_interval(LEVEL)
    size = "r", line.rvalue, low, high
    t = line.slope / line.stderr if line.stderr else np.copysign(np.inf, line.slope)
    return Tested("regression t", t, np.nan, freedom, line.pvalue, *size, line.slope, *ends)


def _varies(*samples: Array) -> bool:
    """By more than rounding, within at least one sample."""
    return any(np.ptp(own, axis=0).max() > 1e-9 * np.abs(own).max() for own in samples if len(own))
