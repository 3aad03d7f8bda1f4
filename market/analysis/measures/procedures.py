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
