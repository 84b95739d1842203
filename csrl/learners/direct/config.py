"""The direct learner's tunable constants. None depends on the size of a domain's rewards."""

from dataclasses import dataclass, replace
from math import inf


@dataclass(frozen=True)
class Config:
    # What the user asked for.
    cost: float = 0.0
    """The reward that one unit costs."""
    budget: float = inf
    """The most units for one decision."""
    max_rules: int = 15
    seed: int = 0
    steps: int = 2_400_000
    episodes: int = 200_000
    taken_at: bool = False
    """Find the costs at which unused tests would be taken, by fitting or learning again."""

    # The evidence that a change needs, in standard errors of its gain. The gap between adding
    # and keeping stops a literal from coming and going.
    to_add: float = 3.0
    to_try: float = 2.25
    """Enough to add a literal while later rounds are still to judge it on new decisions."""
    to_guess: float = 4.5
    """For the best of thousands of rules tried blindly, some of which pass 3 by chance."""
    to_keep: float = 1.5
    to_swap: float = 0.5
    """For a change that leaves the list as long as it was."""
    least_evidence: float = 0.55
    """The share of these that is still needed, however long the list."""
    least_gain: float = 1e-4
    """What a literal must earn however sure it is, as a share of what the best actions gain."""
    many_states: int = 200
    """With this many distinct states, a domain may be a table of cases that stand for others."""
    states_to_add: float = 4.0
    """There a literal must help this many states, or it has learned its cases by heart."""
    states_to_keep: float = 3.0

    # How widely the fit searches.
    passes: int = 12
    """The most times that it looks for changes in every place of the list."""
    fit_work: int = 1_500_000
    """Passes times observations times conditions, in one round of policy iteration."""
    beam: int = 4
    """The unfinished rules that are followed at each depth."""
    depth: int = 4
    """The most conditions that a new rule gets in one step, beside its shape."""
    blind_work: int = 40_000_000
    """Observations times rules that one blind search may try."""
    screened: int = 30_000
    """The most observations on which changes are screened. All count when one is judged."""
    orders: int = 120
    """Where a budget runs out, the orders of the actions that are tried: all, up to 5 actions."""

    # Sampling and checking.
    rounds: tuple[float, ...] = (1, 2, 3, 4, 6, 9, 13, 18, 24, 30, 30)
    """How the steps are shared out: early rounds find the large gains, and late ones the small."""
    closing_rounds: int = 2
    """In these last rounds a literal needs the full evidence."""
    window: int = 6
    """Rounds whose decisions are fitted together. Older values belong to too different a policy."""
    checking: float = 0.03
    """The share of a round's steps that one check on fresh episodes may take."""
    worse: float = 3.0
    """A list that falls so many standard errors behind on fresh episodes is dropped."""
    as_good: float = 1.0
    """Within so many it is as good as the best so far, and takes its place."""
    patience: int = 3
    """Rounds without a change after which more simulation is taken to change nothing."""
    quiet_steps: int = 150_000
    """The steps that those rounds must take, so that rare cases show."""
    flawless_steps: int = 50_000
    """The same for rounds in which no other action would have done better."""
    pruning: float = 0.25
    """The share of the steps that dropping tests from a given list may take."""
    playing_share: float = 0.1
    """The steps spent on finding decisions, for each step spent on valuing them."""
    most_surprise: float = 3.0
    """How much more often an episode that ends unusually is drawn from."""
    fewest_rollouts: int = 200
    shortest_rollout: int = 30
    """Rollouts are cut short so that a round affords that many, but never below this."""
    most_actions_apart: int = 32
    """With more, actions that the tests cannot tell apart always share one rollout."""
    questions_a_step: int = 40
    """Asking this many tests counts as one step, since it takes about as long."""
    most_decisions: int = 200_000
    """Distinct decisions in all the rounds, which bounds the time of the fit."""
    most_bytes: int = 300_000_000
    """Of the sampled states and their answers."""
    most_cells: int = 20_000_000
    """States times conditions in one table, which bounds the memory."""

    # The remembered graph. Shares are of the steps.
    start_draws: tuple[int, ...] = (1000, 8000)
    """Starts that are drawn to see whether they repeat, and more if that is unclear."""
    first_draws: int = 16
    """How often an action with chance in it is tried when its state joins the graph."""
    exploring: float = 0.0125
    """The share that growing the graph from its starts may take."""
    exploring_further: float = 0.2
    """The same while new states can be reached at will, or are few beside the known ones."""
    exploring_finer: float = 0.04
    """The same for seeing whether states can keep more detail, and still all be known."""
    steps_a_request: int = 100
    """What one request to the domain counts as, so that many tiny ones use up the steps too."""
    growing: float = 0.002
    """The share for the states that a stage of annealing ran into."""
    sharpening: float = 0.0125
    """The share for sharper probabilities in the first round. It doubles with each."""
    sharpening_rounds: int = 5
    most_backups: int = 50_000_000
    """Edges times the horizon. A larger graph takes too long to evaluate a list on."""
    wandering: float = 0.02
    """The chance of a random action when states are weighted for a fit."""
    teacher_rounds: int = 12
    """The most rounds of policy iteration that make the teacher."""
    graph_rounds: int = 20
    graph_patience: int = 4
    """Rounds without progress after which the search stops."""
    graph_fits: int = 4
    """The most fits in a row, to imitate the teacher or to polish a list."""

    # Annealing. Its energy is the logarithm of a list's shortfall from the best possible return.
    temperatures: tuple[float, float] = (0.15, 0.02)
    """Rounds take turns to start from these."""
    literal_charge: float = 2e-4
    """What a literal adds to the energy. It is also the last temperature."""
    literal_worth: float = 0.003
    """What a literal must earn, in standard deviations of the return, on a graph with chance and
    unknown states. Its thinly sampled edge makes needless literals look useful."""
    least_progress: float = 1e-3
    """The fall in energy that counts as progress."""
    headroom: float = 1e-3
    """Added to the shortfall, as a share of that of random play, so that it is never 0."""
    stages: int = 4
    """The graph grows between stages."""
    grain: float = 1 / 256
    """Smaller amounts of probability are pooled."""
    trials: int = 10_000
    """The most in one stage."""
    stage_work: float = 3e7
    """The most edges that a stage may follow."""
    work_a_step: int = 2000
    """Following so many edges counts as one step, since it takes about as long."""

    # Racing whole lists in the simulator.
    long_episode: int = 30
    """From so many decisions an episode, one step tells so little that racing joins in."""
    racing: float = 0.7
    """The share of a round's steps that it then takes."""
    entrants: int = 27
    """The most lists in one race."""
    screened_entrants: int = 8
    """Lists that are made for each one that races."""
    steps_a_list: int = 20
    """What making one of those, or a new chain, counts as."""

    # New features.
    slow_test: float = 20
    """A test that takes as long as so many steps must first prove itself on a sample."""
    slow_trial: float = 0.04
    """The share of the steps that one such trial may take."""
    offered: int = 1500
    """The most chains that are tried at one time."""
    longest_chain: int = 6
    trial_questions: int = 1_000_000
    """Chains times states times actions, on which they are tried."""
    taken: int = 80
    """The most of them that become features."""
    cuts: int = 15
    """How many a number gets at first."""
    most_cuts: int = 240
    """The same for all the numbers together, unless that leaves each fewer than three."""
    finer_cuts: int = 3
    """How many are added on each side of a cut in use."""
    cut_states: int = 2000
    """The most states whose numbers the cuts are chosen from."""

    def for_size(self, cells: int) -> "Config":
        """With fewer passes of the fit for a large table of answers."""
        return replace(self, passes=min(max(self.fit_work // cells, 2), self.passes))

    def for_larger_problems(self) -> "Config":
        """Rules that must carry over had better be few and short than save the last step."""
        return replace(
            self,
            least_gain=0.01,
            literal_charge=0.025,
            headroom=0.15,
            least_progress=0.02,
            exploring_further=0.1,
            offered=3000,
            trial_questions=3_000_000,
            taken=40,
        )
