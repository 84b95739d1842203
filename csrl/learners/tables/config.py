"""Every constant of learning from a table. None depends on the size of the prices or penalties."""

from typing import Any

FOLDS = 5

# The rows that are fitted.
MADE_UP_ROWS = 6000
MOST_REAL_ROWS = 20_000
"""A larger table is sampled, with the rare classes kept whole as far as they fit."""
EVEN_AT = 1500
"""With so many cases, they weigh as much as the rows that are made up."""
NOISE = 0.3
"""What is added to a number in a made-up row, in standard deviations of its column."""
SWAPPED = 0.15
"""The share of a made-up row's cells that come from another case of the same class."""
LEAST_TREES = 0.25
"""The least weight of the trees beside the linear model."""
TREES, LEAF = 40, 2
IMPLIED_AMONG = 10
"""Among more categories, a smooth model cannot find the commonest as the one that is left."""
LINEAR_C = 0.3
"""The inverse of the strength with which the linear model's weights are held near 0."""

# The tests on offer.
MOST_SCORED_COLUMNS = 8
MOST_SCORED_CLASSES = 4
SCORED_ROWS = 5000
SCORE_CUTS = 9
LEAST_EXPLAINED = 0.003
"""The share of the variance that a column must explain to join a score."""
OVERHEADS = (0.003, 0.1)
"""As shares of the most that tests can save. One series of scores minds prices much, one less."""
TREE_LEAVES = 24
"""A tree of this size is grown only for its cuts, which lie where the classes part.
With many classes it has two leaves for each."""
MOST_TESTS = 600

LEAST_GAIN = 0.004
"""What a test must earn, as a share of what the right answers save over the best constant one."""

SCREENED = (1200, 6000)
"""Changes are screened on as many rows as there are cases, within these bounds."""
TO_SCORE = 1.5
"""The standard errors by which a list with scores must beat the best without."""
LOW_COST = 0.125
"""One search starts with the prices times this, for a dear test that only several rules repay."""
WIDEST_BEAM = 10
"""The search slows as it widens. Answers beyond it get their rules afterwards."""
FIRST_CONDITIONS = 8
"""For an answer that the search left with no rule, so many conditions are tried with a second."""
SECOND_GAIN = 0.1
"""What the second must add, as a share of all that the answer could save."""
REFUSAL_WORK = 2_000_000
"""The most rows times rules times answers that are screened to say why a column is not read."""

# The direct learner's search. See its Config.
SEARCH: dict[str, Any] = {
    "to_add": 1.0,
    "to_keep": 0.75,
    "to_swap": 0.0,
    "to_guess": 3.0,
    "many_states": 200,
    "states_to_add": 3.0,
    "states_to_keep": 2.0,
    "passes": 4,
    "depth": 3,
    "blind_work": 1,
    "orders": 1,  # each rule names its answer, so the order of the answers changes nothing
}
