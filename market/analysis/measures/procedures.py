"""Every test and interval that the product prints, with what it assumes.

A table lists the procedures behind it, and its note then states their assumptions.
`tests/promises/test_calibration.py` must have a simulation for each one.
"""

from enum import Enum


class Procedure(Enum):
    """A statistical test or interval.

    `label` is its name in a `test` or `method` column, and `assumption` goes in the table's note.
    """

    MANN_WHITNEY = (
        "Mann-Whitney",
        "Mann and Whitney's test assumes independent runs. It asks whether one group's values "
        "tend to be higher, which is not whether its mean is.",
    )
    FISHER = (
        "Fisher",
        "Fisher's exact test assumes independent runs, and with few it rejects less often than "
        "its level.",
    )
    CLOPPER_PEARSON = (
        "exact",
        "A share has Clopper and Pearson's 95% interval, which assumes only independent runs.",
    )
    STUDENT = (
        "Student",
        "Student's 95% interval assumes independent values that cluster around one centre.",
    )
    TWO_HUMPS = (
        "Student, widened",
        "Runs tend to be either calm or in a bubble, and a few runs can miss one kind. So a "
        "widened 95% interval is Student's, stretched to allow for one more run of the other "
        "kind. It assumes bubbles no larger than the paper's.",
    )
    TRADING_TWO_HUMPS = (
        "Student, widened",
        "A few trading runs can miss a rare bubble, or a rare calm run. So their widened 95% "
        "interval is Student's, stretched to allow for one more run of either kind. It assumes "
        "that in a bubble which they missed, a share costs on average no more than the cash that "
        "the richest seat would have without trading.",
    )
    PAIRED_TWO_HUMPS = (
        "Student, widened",
        "Where some runs had a bubble and some had none, the 95% interval is Student's, "
        "stretched to allow for one more pair in which only one run has a bubble. It assumes "
        "independent pairs.",
    )
    BONETT_PRICE = (
        "Bonett-Price",
        "A difference in shares has Bonett and Price's 95% interval, which assumes independent "
        "pairs.",
    )
    GROWTH = (
        "t",
        "SPEC's t-test assumes independent growth rates.",
    )
    BIAS_ROBUST = (
        "robust",
        "BIAS's test allows for persistent prices and overlapping forecasts, and assumes that a "
        "rational seat's errors are otherwise uncorrelated.",
    )
    BIAS_CLASSIC = (
        "classic",
        "BIAS's classical F-test assumes independent errors of one variance, and rejects far too "
        "many rational forecasters where prices persist.",
    )
    BIAS_HC3 = (
        "hc3",
        "BIAS's F-test with HC3 errors assumes independent errors, and rejects far too many "
        "rational forecasters where prices persist.",
    )
    BIAS_HAC = (
        "hac",
        "BIAS's F-test with Newey and West's errors assumes a long run, and rejects too many "
        "rational forecasters in 50 periods.",
    )
    RULE_MARGIN = (
        "least squares",
        "A rule's 95% margins assume that the seat kept to one rule, with independent noise.",
    )
    BETWEEN_RUNS = (
        "runs",
        "With several runs, a 95% interval comes from the differences between them. It assumes "
        "independent runs, and counts runs that share answers as one.",
    )
    WITHIN_A_RUN = (
        "seats and stretches",
        "With one run, a 95% interval comes from the differences between its seats and between "
        "stretches of its periods. It assumes that other seats in other stretches are nearly "
        "independent, and says nothing of other runs.",
    )
    ENTROPY = (
        "inverted test",
        "The entropy's 95% interval allows for categories that the runs have missed, and assumes "
        "independent runs.",
    )
    SPREAD = (
        "Bonett",
        "A standard deviation has Bonett's 95% interval, which assumes independent values that "
        "cluster around one centre.",
    )
    SPREAD_TWO_HUMPS = (
        "squares, widened",
        "A standard deviation's 95% interval is from Student's for the squared deviations, "
        "stretched to allow for one more or one fewer run of the rarer kind, calm or with a "
        "bubble. It assumes independent runs, and bubbles no larger than the paper's.",
    )
    TRADING_SPREAD = (
        "squares, widened",
        "In trading, a standard deviation's 95% interval is from Student's for the squared "
        "deviations, stretched to allow for one more or one fewer run of the rarer kind, and to "
        "hold Bonett's. It assumes independent runs, and that a share in a missed bubble costs at "
        "most about twice the cash that the richest seat would have without trading.",
    )
    DISTANCE = (
        "from the means' intervals",
        "A distance's interval is the least and the most that the 95% intervals of the means "
        "allow. It assumes independent runs, and errs on the wide side.",
    )
    CROSSING = (
        "exact, in sequence",
        "The crossing's 95% interval ends at the innermost swept values up to which exact tests "
        "put the share on one side of a half. It assumes one crossing and independent runs at "
        "each value, and holds if the values share seeds.",
    )
    VARIANCE_SHARE = (
        "noncentral F and jackknife",
        "The share's 95% interval assumes independent seeds, and that the runs include every "
        "kind of run.",
    )
    PERMUTATION = (
        "permutation",
        "The p-value comes from shuffling runs between the values, within a seed where seeds are "
        "shared, and assumes independent seeds.",
    )
    ALIKE_MEANS = (
        "Welch",
        "Welch's tests assume independent runs that cluster around one centre in each group.",
    )
    ALIKE_PAIRED_MEANS = (
        "paired t",
        "The paired t-tests assume independent pairs whose differences cluster around one centre.",
    )
    ALIKE_TWO_HUMPS = (
        "Welch, widened",
        "Where runs are of two kinds, such as calm or with a bubble, Welch's tests allow for one "
        "more run of either kind. They assume independent runs.",
    )
    ALIKE_PAIRED_TWO_HUMPS = (
        "paired t, widened",
        "Where runs are of two kinds, such as calm or with a bubble, the paired t-tests allow for "
        "one more pair with a run of each kind. They assume independent pairs.",
    )
    ALIKE_SHARES = (
        "Chan",
        "Shares have Chan's exact tests, which assume only independent runs.",
    )
    ALIKE_PAIRED_SHARES = (
        "paired exact",
        "Paired shares have exact tests on Tango's score, which assume only independent pairs.",
    )
    POWER_FOR_A_GIVEN_EFFECT = (
        "given effect",
        "The power is an average over the uncertainty in the pilot's estimates. It assumes that "
        "the pilot includes every kind of run, and plans for the harder of two cases: that every "
        "run shifts a little, or that a few move from the pilot's lower values to its higher ones.",
    )
    POWER_FOR_THE_PILOTS_EFFECT = (
        "pilot's effect",
        "The power is an average over the uncertainty in the pilot's difference, and assumes that "
        "nothing else is known about that difference.",
    )

    def __init__(self, label: str, assumption: str) -> None:
        self.label = label
        self.assumption = assumption
