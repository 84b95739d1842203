"""The direct learner's constants. None depends on the size of a domain's rewards."""

from dataclasses import dataclass, replace
from math import inf


@dataclass(frozen=True)
class Request:
    """What the caller asked for."""

    cost: float = 0.0
    """The reward that one unit costs."""
    budget: float = inf
    """The most units for one decision."""
    max_rules: int = 15
    seed: int = 0
    steps: int = 2_400_000
    episodes: int = 200_000
    teacher_calls: int | None = None
    screened: float = inf
    """The most observations on which a fit screens changes. All count when one is judged."""
    doubts_skipping: bool = True
    """A change that skips a paid test is judged with one more mistake than was seen."""


@dataclass(frozen=True)
class Config(Request):
    # Evidence, in standard errors.
    clear: float = 3.0
    """A difference that is surely no chance. A list that falls so far behind is dropped."""
    as_good: float = 1.0
    """A list that is within so many of the best on fresh episodes may take its place."""
    to_add: float = 2.25
    """For a new literal. Less than `clear`, since later rounds judge it on new decisions."""
    to_keep: float = 1.5
    """The gap to `to_add` stops a literal from coming and going."""
    to_swap: float = 0.5
    """For a change that leaves the list as long as it was."""
    least_evidence: float = 0.55
    """The share of these that is still needed, however long the list."""

    # What is worth having, however sure it is.
    least_gain: float = 1e-4
    """What any literal must earn, as a share of what the best actions gain over random ones."""
    literal_worth: float = 0.003
    """The same in standard deviations of the return, where ever finer rules gain ever less."""
    least_progress: float = 0.02
    """A round that gains fewer standard deviations than this has not improved the list."""
    many_states: int = 200
    """So many states stand for others. Rollouts are cut short so that a round affords them."""
    states_to_add: float = 3.0
    """Among so many, a literal must help this many states, or it has learned its cases by heart."""

    # How widely the fit searches.
    passes: int = 10
    """The most times that it looks for changes in every place. A long list needs many."""
    beam: int = 4
    """The unfinished rules that are followed at each depth."""
    depth: int = 4
    """The most conditions that a new rule gets in one step, and the most links of a chain."""
    blind_work: int = 40_000_000
    """Observations times rules that one blind search may try."""
    orders: int = 120
    """Where a budget runs out, the orders of the actions that are tried: all, up to 5 actions."""
    low_cost: float = 0.125
    """A search with prices scaled by this finds a costly test that pays only in several rules."""

    # How the steps are spent. Other work counts as the steps that take about as long.
    rounds: tuple[float, ...] = (1, 2, 3, 4, 6, 9, 13, 18, 24, 30, 30)
    """The shares of the rounds: early ones find the large gains, and late ones the small."""
    patience: int = 3
    """Rounds without progress after which the search stops."""
    quiet_steps: int = 150_000
    """The steps that those rounds must take, so that rare cases show."""
    task_share: float = 0.03
    """For one side task, such as a check on fresh episodes or a round of annealing."""
    questions_a_step: int = 40
    """Asking this many tests counts as one step."""
    edges_a_step: int = 2000
    """So does following this many edges of the graph."""
    steps_a_request: int = 50
    """What one request to the domain counts as, so that many tiny ones use up the steps too."""
    most_bytes: int = 300_000_000
    """Of the sampled states and their answers."""

    # Rollouts.
    window: int = 6
    """Rounds whose decisions are fitted together. Older values belong to too different a policy."""
    playing_share: float = 0.1
    """The steps spent on finding decisions, for each step spent on valuing them."""
    most_surprise: float = 3.0
    """How much more often an episode that ends unusually is drawn from."""
    long_episode: int = 30
    """From so many decisions an episode, one step tells so little that whole lists race too."""
    most_actions_apart: int = 32
    """With more, actions that the tests cannot tell apart always share one rollout."""
    entrants: int = 24
    """The lists that play side by side, in a race or in a generation of weights."""
    disagreements: tuple[float, ...] = (0.02, 0.04, 0.08)
    """Shorter sums are tried that give another answer in up to these shares of the decisions."""
    wandering: float = 0.02
    """The weight of random play beside the list's own, so that it learns what a detour needs."""

    # The remembered graph.
    first_draws: int = 16
    """How often an action with chance in it is tried when its state joins the graph."""
    exploring: float = 0.2
    """The share of the steps for growing it, while new states are sure or few beside the known."""
    growing: float = 0.002
    """The share for the states that a stage of annealing ran into."""

    # Annealing. Its energy is the logarithm of a list's shortfall from the best possible return.
    stages: int = 4
    """Of annealing, imitating the plan and polishing. The graph or its weights change between."""
    temperatures: tuple[float, float] = (0.15, 0.02)
    """Rounds take turns to start from these."""
    literal_charge: float = 2e-4
    """What a literal adds to the energy. It is also the last temperature."""
    headroom: float = 1e-3
    """Added to the shortfall, as a share of that of random play, so that it is never 0."""
    grain: float = 1 / 256
    """Smaller amounts of probability are pooled, which bounds the time of a trial."""

    # New features.
    offered: int = 1500
    """The most chains that are tried at one time."""
    taken: int = 80
    """The most of them that become features."""
    cuts: int = 15
    """How many a number gets at first."""
    sampled_states: int = 2000
    """The most states that cuts and sums are chosen on, or that a teacher labels in a round."""

    @property
    def task_steps(self) -> float:
        return self.task_share * self.steps

    @property
    def most_cells(self) -> int:
        """States times conditions in one table. A cell is a word, of which the fit makes a copy."""
        return self.most_bytes // 16

    def for_larger_problems(self) -> "Config":
        """Rules that must carry over had better be few and short than save the last step."""
        return replace(
            self,
            least_gain=0.01,
            literal_charge=0.025,
            headroom=0.15,
            quiet_steps=self.quiet_steps // 3,
            offered=2 * self.offered,
        )
