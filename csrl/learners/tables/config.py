"""Every constant of learning from a table. None depends on the size of the prices or penalties."""

from typing import Any

FOLDS = 5

# The rows that are fitted: real cases, and synthetic rows made up near them.
MADE_UP_ROWS = 6000
MOST_REAL_ROWS = 20_000
"""A table with more rows is subsampled. Rare classes are kept whole as far as they fit."""
EVEN_AT = 1500
"""The number of cases at which the real rows and the synthetic rows have equal weight."""
NOISE = 0.3
"""The noise added to a number in a synthetic row, in standard deviations of its column."""
SWAPPED = 0.15
"""The share of a synthetic row's cells that come from another case of the same class."""
LEAST_TREES = 0.25
"""The least weight of the extra trees when they are averaged with the linear model."""
TREES, LEAF = 40, 2
IMPLIED_AMONG = 10
"""One-hot encoding drops the commonest category only if there are at most this many."""
LINEAR_C = 0.3
"""The inverse regularisation strength of the logistic regression."""

# The candidate tests.
MOST_SCORED_CLASSES = 4
SCORED_ROWS = 5000
SCORE_CUTS = 9
TREE_LEAVES = 24
"""The leaves of a regression tree that is grown only to suggest thresholds.
With many classes it has two leaves for each class."""
MOST_TESTS = 600

LEAST_GAIN = 0.004
"""The least gain of a test, as a share of what perfect answers save over the best constant one."""

SCREENED = (1200, 6000)
"""Changes are screened on as many rows as there are cases, within these bounds."""
TO_SCORE = 1.5
"""The standard errors by which a list with scores must beat the best without."""
WIDEST_BEAM = 10
"""The widest beam, since a wide one is slow. Answers beyond it get their rules afterwards."""
FIRST_CONDITIONS = 8
"""For an answer left with no rule, how many first conditions are tried with a second one."""
SECOND_GAIN = 0.1
"""What the second condition must gain, as a share of all that the answer could save."""
REFUSAL_WORK = 2_000_000
"""The most rows times rules times answers that are screened to say why a column is not read."""

# The direct learner's search. See its Config.
SEARCH: dict[str, Any] = {
    "to_add": 1.0,
    "to_keep": 0.75,
    "to_swap": 0.0,
    "passes": 4,
    "depth": 3,
    "blind_work": 1,
    "orders": 1,  # each rule names its answer, so the order of the answers changes nothing
}
UNSMOOTHED: dict[str, Any] = {"to_add": 2.25, "to_keep": 1.5}
"""With real rows alone, a literal needs as much evidence as in the direct learner."""
