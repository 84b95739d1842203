"""Every constant of learning from a table. None depends on the size of the prices or penalties."""

from typing import Any

FOLDS = 5

# The rows that are fitted: real cases, and synthetic rows made up near them.
MADE_UP_ROWS = 6000
MOST_REAL_ROWS = 20_000
"""A table with more rows is subsampled. Rare classes are kept whole as far as they fit."""
EVEN_AT = 1500
"""The number of cases at which the real rows get half of the most weight that they can."""
NOISE = 0.3
"""The noise added to a number in a synthetic row, in standard deviations of its column."""
SWAPPED = 0.15
"""The share of a synthetic row's cells that come from another case of the same class."""
LEAST_TREES = 0.25
"""The least weight of the extra trees when they are averaged with the linear model."""
TREES, LEAF = 40, 2
PENALTY_LEAF = 10
"""The fewest cases in a leaf of the trees that predict a penalty which a column holds."""
IMPLIED_AMONG = 10
"""One-hot encoding drops the commonest category only if there are at most this many."""
STRAIGHT = 0.5
"""A number enters the linear model unbent within this share of its middle 80% from the median."""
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

TREE_OVERHEADS: tuple[float, ...] = (0.003, 0.01, 0.03, 0.1)
"""Added to each price when a tree weighs a test's information, as shares of what is at stake."""
LEAF_GAIN = 2.0
"""What a leaf must earn, in tests' worths, where the tree is only a start for the search."""
FEW_ANSWERS, MOST_SEARCHED = 6, 12
"""With more than a few answers, one search competes with the best tree. With more still, the search
is slow and does worse, and the tree is the result."""

# Columns that earn their place on held-out cases.
MOST_INPUTS = 300
"""A table whose numbers and categories are more than this is narrowed first."""
SELECTION_ROWS, SELECTION_TESTS, MOST_SELECTED = 4000, 3000, 40
LEAST_CASES = 2
"""After narrowing, a test must earn as much as mending so many mistakes would."""
LENGTH_CHARGE = 0.4
"""How much more a query must explain for each further goal."""

# A required sensitivity.
TRADEOFFS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""The sensitivities that the page compares."""
SMOOTHED_SHARE = 0.75
"""The weight of the smoothed rows in the expected sensitivity, which the real cases flatter."""
DOUBLINGS, HALVINGS = 3, 3
"""How far the penalty for a miss is moved each way, and how often the last step is halved."""
SCREENED = (1200, 6000)
"""Changes are screened on as many rows as there are cases, within these bounds."""
TO_SCORE = 1.5
"""The standard errors by which a list with scores must beat the best without."""
MOST_PRICED = 12
"""The unread columns for which --taken-at finds a price."""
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
