"""A teacher as a source of valued decisions. As in DAgger, it labels what the list meets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from csrl.common.consulting import calls_left
from csrl.common.seeds import derive
from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation
from csrl.learners.direct.answers import Rules
from csrl.learners.direct.feature_generator import FeatureGenerator
from csrl.learners.direct.feature_store import Decision, FeatureStore
from csrl.learners.direct.fit import fit
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.sampling import states_met
from csrl.learners.direct.validation import Validator, plain_lead
from csrl.logic.bias import Candidate
from csrl.logic.plan import Condition
from csrl.policies.meter import ROUNDING
from csrl.policies.rules import RuleList
from csrl.worlds.protocol import DISCOUNTED_UNITS, State


class Standing(NamedTuple):
    """How much better a teacher does than some policy, if its price is left out."""

    teacher: Candidate
    gain: float
    lead: float
    """In standard errors."""
    length: float
    """The decisions in one of its episodes."""


def standing(validator: Validator, teacher: Candidate, policy: RuleList) -> Standing:
    """Where the teacher has no answer, the policy decides."""
    config, store = validator.config, validator.store
    asking = store.policy_of([[Condition(teacher)]])
    asking.rules, asking.budget = asking.rules + policy.rules, None
    calls = min(2 * config.sampled_states, calls_left() / config.window)
    steps = min(calls * _steps_a_call(store, teacher), config.task_steps)
    ours, theirs = validator.compare([asking, policy], steps)
    ours = _unbilled(ours, teacher.test.units, store.pool.simulator.facts.discount)
    gain, length = ours.net_return - theirs.net_return, max(float(ours.lengths.mean()), 1.0)
    return Standing(teacher, gain, plain_lead(ours, theirs), length)


def standings(
    validator: Validator, teachers: Sequence[Candidate], policy: RuleList
) -> list[Standing]:
    """Of the teachers that can play an episode within the steps of a task."""
    most = validator.config.task_steps / validator.length
    quick = (each for each in teachers if _steps_a_call(validator.store, each) <= max(most, 1))
    return [standing(validator, each, policy) for each in quick]


@phase("imitating a teacher")
def imitate(validator: Validator, generator: FeatureGenerator, model: Standing) -> None:
    """Offer the validator the list of each round."""
    config, store, simulator = validator.config, validator.store, validator.store.pool.simulator
    affordable = config.steps / config.window / 4 / _steps_a_call(store, model.teacher)
    size = int(min(config.sampled_states, affordable, calls_left() / (config.window + 2))) + 1
    generator.reveal(simulator.bias.detail)
    guide = store.policy_of([[Condition(model.teacher)]])
    decisions, rules, by_sums = list[Decision](), Rules(), Rules()
    unchanged = 0
    check = config.task_steps / config.window / 2
    for number in range(config.window):
        seed = derive(config.seed, "imitation", number)
        # The teacher's own play takes a call at each step, and the list's takes none.
        states = states_met(store, guide, size, size * (config.beam if number else 1), seed)
        if not (labelled := _labelled(store, model, states)):
            break
        decisions += labelled
        if number < 2 or validator.best.rules != by_sums:  # or sums have proved the better way
            shortfall = _shortfall(Objective(store.table(labelled, 1), config), rules)
            if shortfall <= ROUNDING * model.gain:
                break
            before, rules = rules, _fitted(generator, decisions, number + 1, shortfall, rules, seed)
            unchanged = (unchanged + 1) * (rules == before)
            if rules != validator.best.rules:
                validator.challenge(rules, check)
        was_best, by_sums = validator.best.rules == by_sums, generator.controller(decisions, seed)
        if by_sums:  # which is the longer list, and so must do better
            validator.challenge(by_sums, check, -config.clear if was_best else config.as_good)
        validator.report()
        if unchanged > 1:
            break
        guide = store.policy(by_sums if by_sums and validator.best.rules == by_sums else rules)


def _fitted(
    generator: FeatureGenerator,
    decisions: Sequence[Decision],
    rounds: int,
    shortfall: float,
    rules: Rules,
    seed: int,
) -> Rules:
    """A literal must mend a share of the shortfall. No short list matches every teacher."""
    store, config = generator.store, generator.config
    if generator.can_generate:
        generator.generate(decisions, rules, True, seed)
    terms = replace(config, seed=seed, blind_work=0, literal_worth=config.least_progress)
    return fit(store.table(decisions, rounds, shortfall), terms, rules, store.pool.in_threads)[-1]


def _steps_a_call(store: FeatureStore, teacher: Candidate) -> float:
    return 1 + teacher.test.units * store.pool.simulator.facts.steps_a_unit


def _unbilled(seen: Evaluation, units: float, discount: float) -> Evaluation:
    """Without the units that each decision paid to a teacher."""
    decisions = seen.lengths if discount == 1 else (1 - discount**seen.lengths) / (1 - discount)
    outcomes = seen.outcomes.copy()
    outcomes[:, DISCOUNTED_UNITS] -= units * decisions
    return replace(seen, outcomes=outcomes)


def _labelled(store: FeatureStore, model: Standing, states: Sequence[State]) -> list[Decision]:
    """What the teacher gains over random play is shared evenly among its decisions."""
    draws, weight = Counter(states), model.length / max(len(states), 1)
    asking = FeatureStore(store.pool, [model.teacher], store.config, store.effort)
    approved = (probe.holds[:, asking.columns.holds[0]] for probe in asking.probe(draws))
    return [
        Decision(
            state, (*(own * model.gain / model.length).tolist(),), n * weight, n * weight**2, n
        )
        for (state, n), own in zip(draws.items(), approved, strict=True)
        if own.any()
    ]


def _shortfall(objective: Objective, rules: Rules) -> float:
    """What the list loses by choosing otherwise than the teacher."""
    return objective.table.total(objective.table.best_values - objective.score(rules).outcomes[0])
