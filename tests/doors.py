"""A small domain behind each door, for the conformance suite.

Each has `solve`, which says what its tests mean without any of csrl's code, and `situations`:
states, each with its legal actions in the order in which they are to be tried.
"""

from itertools import combinations, permutations
from random import Random
from typing import ClassVar

import numpy as np
from environments import Endless
from gymnasium import spaces

import csrl
from csrl.domains.table.cases import Cases
from csrl.domains.table.relays import Relay
from csrl.domains.table.running import write_relay, write_rule
from csrl.domains.table.tests import negated
from csrl.learners.direct.features import distinct, single_tests
from csrl.logic.chains import longer_chains
from csrl.logic.cuts import readings, with_cut
from csrl.logic.extremes import extremes
from csrl.logic.plan import Condition, plan
from csrl.logic.reader import read_term
from csrl.logic.sums import can_add, weighted_sum
from csrl.logic.terms import Term, resolve, unify
from csrl.logic.values import constant, functor, term_text
from csrl.policies.model import Training
from csrl.policies.rules import Rule, RuleList
from csrl.policies.tree import Leaf, Split, Tree
from csrl.worlds.world import Seen

BUDGETS = [None, None, 0.0, 2.0, 2.7, 4.0]


class Door:
    functions: ClassVar[dict] = {}
    """Each test in Python: of the state and its inputs, giving a truth value or a number."""
    numeric = ()
    prolog_files = ()

    def solve(self, state, goal):
        """The instances of a goal that hold."""
        if goal.frame[0] == "(":  # a declared conjunction
            return [goal] * all(self.solve(state, each) for each in goal.arguments)
        name, arguments = functor(goal), goal.arguments[1:]
        if name == "expert":
            return [goal] * bool(self.answer(name, state) == constant(arguments[0]))
        if name not in self.numeric:
            return [goal] * bool(self.answer(name, state, *map(constant, arguments)))
        number = self.answer(name, state, *map(constant, arguments[:-1]))
        found = None if number is None else unify(arguments[-1], Term([repr(float(number))]), {})
        return [] if found is None else [resolve(goal, found)]

    def answer(self, name, state, *inputs):
        return self.functions[name](state, *inputs)

    def model(self, policy):
        return csrl.Model(
            cost=1, origin=self.domain.origin, policy=policy, training=Training("hand")
        )

    def features(self):
        bias = self.domain.bias
        singles = single_tests(bias)
        # Numbers that share a variable must be equal.
        chains = distinct(
            bias, (each for single in singles for each in longer_chains(bias, single))
        )
        cuts = [with_cut(r, ">", cut) for r in readings(bias, singles) for cut in (0.1, 0.5, 3.0)]
        numbers = list(filter(can_add, readings(bias, singles)))
        pairs = list(combinations(numbers, 2))[:4]
        sums = [weighted_sum(bias, {one: 1, other: -0.25}) for one, other in pairs]
        cuts += [with_cut(each, ">", 0.3) for each in sums]
        plain = [each for each in singles if not (each.new or each.is_shape)]
        best = [
            each
            for query in [*readings(bias, singles), *sums]
            for among in [(), *(each.literals for each in plain)]
            for each in extremes(bias, query, among)
        ]
        plain = [each for each in singles if not each.new]
        return plain + cuts + best + bias.teachers * 8, [*chains], cuts

    def random_policies(self, draws, count):
        bias, (features, chains, cuts) = self.domain.bias, self.features()
        shapes = [each for each in features if each.is_shape]
        tests = [each for each in features if not each.is_shape]

        def rule():
            drawn = draws.sample(tests + draws.sample(chains, 3), draws.randint(1, 2))
            shape = [Condition(draws.choice(shapes))] * draws.randrange(2)
            return Rule(plan(shape + [Condition(f, draws.random() < 0.4) for f in drawn], bias))

        def tree():
            first, last = (
                f.test for f in draws.sample([f for f in features if not (f.new or f.local)], 2)
            )
            splits = [Split(first, 1, 2), Split(draws.choice(cuts).test, 3, 4), Split(last, 5, 6)]
            return Tree(bias.roots, splits + [Leaf(float(draws.randrange(3)), 1) for _ in range(4)])

        for number in range(count):
            yield (
                RuleList([rule() for _ in range(3)], draws.choice(BUDGETS))
                if number % 4
                else tree()
            )


class Relations(Door):
    """A Prolog domain whose tests are about the parts of an action."""

    text = """
initial_state(0).
legal_action(Number, Action) :-
    findall(Order, permutation([wait, take(a), take(b), move(a, b)], Order), Orders),
    Place is Number mod 24, nth0(Place, Orders, Order), member(Action, Order).
transition(_, _, 0, 0).
horizon(1).
red(Number, Item) :- ( Item == a -> Number mod 3 =:= 0 ; Number mod 5 < 2 ).
big(Number, Least) :- Number > Least.
weight(Number, Item, Weight) :- ( Item == a -> Weight is float(Number mod 7) ; Weight = 3.0 ).
limit(Number, Limit) :- Limit is float(Number mod 4).
action(wait).  action(take(item)).  action(move(item, item)).
test(red(+state, +item), [cost(2)]).
test(big(+state, Least), [uses([scales])]) :- member(Least, [20, 50]).
test(weight(+state, +item, -number), [cost(0.5), uses([scales])]).
test(limit(+state, -number), []).
test((big(+state, 70), red(+state, +item)), [cost(1)]).
price(scales, 3).
expert(Number, take(b)) :- Number mod 2 =:= 0.
expert(_, wait).
teacher(expert(+state, -action), [cost(1.5)]).
"""
    in_order = """
test(always(+state)).
always(_).
:- wrap_predicate(csrl_meter:shuffled_actions(_, State, _, Order), in_order, _,
                  findall(Action, user:legal_action(State, Action), Order)).
"""
    functions: ClassVar = {
        "red": lambda number, item: number % 3 == 0 if item == "a" else number % 5 < 2,
        "big": lambda number, least: number > least,
        "weight": lambda number, item: number % 7 if item == "a" else 3,
        "limit": lambda number: number % 4,
        "expert": lambda number: "wait" if number % 2 else ("take", "b"),
        "always": lambda _: True,
    }
    numeric = ("weight", "limit")

    def __init__(self, write):
        self.prolog_files = [write("shapes.pl", self.text), write("always.pl", "always(_).")]
        self.domain = csrl.Domain(self.prolog_files[0], write("order.pl", self.in_order))

    def situations(self, draws):
        orders = list(permutations(["wait", "take(a)", "take(b)", "move(a,b)"]))
        return [(state, orders[state % 24]) for state in draws.sample(range(100), 6)]

    def decide(self, policy, state, order):
        decision = self.domain.explain(policy, str(state))
        values = {path.action: path.value for path in decision.paths}
        # This runner draws its own tie among a tree's best actions.
        assert not values or values[decision.action] == max(values.values())
        return max(order, key=values.get) if values else decision.action, decision.units

    def by_module(self, module, state, order):
        actions = [constant(read_term(each)) for each in order]
        action, units = module.decide(state, actions, self.functions, shuffle=False)
        return order[actions.index(action)], units

    def prolog_goal(self, state, order):
        return f"policy({state}, Action)"


def fits(observation, action):
    return observation[1] % 3 == action


def total(observation):
    return None if observation[1] == 2 else float(observation[1] % 2)


def gap(observation, action):
    return float(abs(observation[1] - 2 * action))


def expert(observation):
    return np.int64(observation[1] % 3)


class Environment(Door):
    """Priced readings with a fee, masks, and Python tests."""

    functions: ClassVar = {"fits": fits, "total": total, "gap": gap, "expert": expert}
    numeric = ("reading", "total", "gap")
    more_tests = ""
    in_prolog = """
fits([_, Count], Action) :- Count mod 3 =:= Action.
gap([_, Count], Action, Gap) :- Gap is float(abs(Count - 2 * Action)).
expert([_, Count], Action) :- Action is Count mod 3.
total([_, Count], Total) :- Count =\\= 2, Total is float(Count mod 2).
"""

    def __init__(self, write):
        space = spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Discrete(5)])
        prices = write("p.csv", "name,price,needs\nx,1,lamp\ny,0,\ncount,1,lamp\nlamp,0.7,")
        tests = [
            csrl.test(fits, cost=2, uses=["count"]),
            csrl.test(total, cost=0.5, uses=["count"]),
            csrl.test(gap, cost=0.3, uses=["count"]),
            csrl.teacher(expert, cost=0.9, uses=["count"]),
        ]
        more = [write("more.pl", self.more_tests)] if self.more_tests else []
        self.prolog_files = [write("functions.pl", self.in_prolog), *more]
        self.domain = csrl.Domain(
            lambda: Endless(space, spaces.Discrete(3)),
            tests + more,
            readings="x,y,count",
            prices=prices,
        )

    def answer(self, name, state, *inputs):
        if name not in ("reading", "reading_is"):
            return super().answer(name, state, *inputs)
        number = float({"x": state[0][0], "y": state[0][1], "count": state[1]}[inputs[0]])
        return number if name == "reading" else number == inputs[1]

    def situations(self, draws):
        def observation(legal):  # a float32 of 0.1 is above a cut at 0.1, and a float64 is not
            kind = draws.choice([np.float32, np.float64])
            count = draws.choice([each for each in range(5) if str(each % 3) in legal])
            return kind([draws.choice([0, 0.1, 1]), draws.choice([0, 0.9, 1])]), count

        orders = ["012", "012", "012", "02", "12", "210", "102", "20"]
        return [(observation(order), tuple(order)) for order in orders]

    def decide(self, policy, state, order):
        seen = Seen(state, list(map(int, order)))
        with self.domain.borrow() as own:
            action, units, _ = own.tests.runner(policy)(*seen)
            explained = own.tests.explain(policy, seen)
        assert (explained.action, explained.units) == (str(action), units)
        assert abs(sum(step.units for step in explained.steps) - units) < 1e-9
        return str(action), units

    def by_module(self, module, state, order):
        mask, every = [str(each) in order for each in range(3)], dict.fromkeys([*order, *"012"])
        action, units = module.decide(
            state, mask, self.functions, [*map(int, every)], shuffle=False
        )
        return str(action), units

    def prolog_goal(self, state, order):
        mask = [int(str(each) in order) for each in range(3)]
        return f"policy({term_text(state)}, {mask}, Action)" if sorted(order) == [*order] else None


class EnvironmentWithProlog(Environment):
    """The same with a test in Prolog, so that Prolog's meter runs the lists that use it."""

    functions: ClassVar = Environment.functions | {
        "odd": lambda seen, action: (seen[1] + action) % 2 == 1
    }
    more_tests = """
odd(Observation, Action) :- reading(Observation, count, Count), (Count + Action) mod 2 =:= 1.
test(odd(+state, +action), [cost(1), uses([count])]).
"""

    def features(self):
        features, chains, cuts = super().features()
        return features + [f for f in features if f.test.label.text == "odd"] * 6, chains, cuts


class Table(Door):
    """Numbers and categories, with a shared fee and a Python test."""

    functions: ClassVar = {"gap": lambda row: row["a"] - row["b"] if row["a"] > 2 else None}
    in_prolog = "gap(Case, Gap) :- value(Case, a, A), A > 2, value(Case, b, B), Gap is A - B."

    def __init__(self, write):
        draws = Random(0)
        rows = [
            f"{draws.randrange(6)},{draws.randrange(6)},{draws.choice('xq')},{c}\n"
            for c in "xyz" * 20
        ]
        prices = write("p.csv", "name,price,needs\na,1,kit\nb,0.5,kit\nkind,0.2,\nkit,0.7,")
        gap = csrl.test(self.functions["gap"], name="gap", cost=1, uses=["a", "b"])
        table = write("t.csv", "a,b,kind,truth\n" + "".join(rows))
        self.prolog_files = [write("functions.pl", self.in_prolog)]
        self.domain = csrl.Domain(table, gap, target="truth", prices=prices, penalty=9)

    def solve(self, state, goal):
        if goal.frame[0] == "(":
            gap, cut = self.functions["gap"](state), goal.arguments[2].arguments[1]
            return [goal] * (gap is not None and gap > float(cut.text))
        name, _, column, value = constant(goal)
        if name == "answer_in":
            return [goal] * (state[column] == value)
        return [goal] * (state[column] > value if name == "above" else state[column] == value)

    def random_policies(self, draws, count):
        schema, offers = self.domain.schema, self.domain._offers(self.domain.cases)

        def rule(size):
            tests = [offer.test for offer, _ in draws.sample(offers, size)]
            conditions = (negated(t, schema) if draws.random() < 0.4 else t for t in tests)
            if size and draws.random() < 0.3:  # the category x is an answer, and q is none
                return write_relay(
                    Relay.of(schema, schema.places["kind"]).literal(schema), conditions
                )
            return write_rule(draws.choice(schema.answers), conditions)

        for _ in range(count):
            yield RuleList(
                [*(rule(draws.randint(1, 2)) for _ in range(3)), rule(0)], draws.choice(BUDGETS)
            )

    def situations(self, draws):
        rows = ({"a": draws.randrange(6), "b": draws.randrange(6), "kind": k} for k in "xqxqxq")
        return [(row, ("'x'", "'y'", "'z'")) for row in rows]

    def decide(self, policy, state, order):
        decision = self.domain.explain(policy, ",".join(f"{k}={v}" for k, v in state.items()))
        # Among many cases, it must get what it gets alone.
        values = np.vstack([self.domain.cases.values, self.domain.typed_case(state)[0].values])
        run = self.domain.protocol(policy).run(Cases(self.domain.schema, values, np.zeros(0, int)))
        assert self.domain.schema.answers[run.answers[-1]] == decision.action
        assert abs(run.prices[-1] - decision.units) < 1e-9
        return f"'{decision.action}'", decision.units

    def by_module(self, module, state, order):
        answer, units = module.decide(state, self.functions)
        return f"'{answer}'", units

    def prolog_goal(self, state, order):
        return f"policy({term_text(state)}, Action)"


DOORS = [Relations, Environment, EnvironmentWithProlog, Table]
