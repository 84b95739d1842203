import json
import random
import subprocess
from html import unescape

import pytest
from conftest import rule_list, swipl
from oracles import connect4_positions

import csrl
from csrl.domains.library import BUILT_IN
from csrl.experiments.blocks import random_start
from csrl.learners.training import describe
from csrl.policies.tree import Tree

BLOCKS_RULES = """
policy(S, move(A, B)) :- goal_on(S, A, B).
policy(S, move(X, Y)) :- goal_on(S, A, _), above(S, X, A), floor(Y).
policy(S, move(X, Y)) :- floor(Y), \\+ on(S, X, Y), \\+ (on(S, X, Z), highest(S, Z)).
"""
AWKWARD = r"""
:- module(odd, []).
initial_state(s(Name)) :- findall(N, constant(name, N), Names), random_member(Name, Names).
legal_action(s(_), Name) :- constant(name, Name).
transition(s(Name), Guess, done, Reward) :- ( Name == Guess -> Reward = 1 ; Reward = 0 ).
is(s(Name), Name, Name).
test(is(+state, +action, #(name)), [cost(1)]).
constant(name, '<b>&"').
constant(name, 'a\\b').
constant(name, 'été').
constant(name, '</script>&amp; It''s $X$').
"""
NAMES = ["'<b>&\"'", r"'a\\b'", "été", r"'</script>&amp; It\'s $X$'"]


def hand_written(path, domain):
    model, loaded = csrl.open_model(path, domain)
    return csrl.Model.of(describe(loaded, model.policy, model.cost, model.training)), loaded


def assert_exported_program_agrees(write, domain, model, states):
    """Where csrl picks at random, the program's choice must be one that csrl might make."""
    program = write("policy.pl", csrl.show(model, "prolog"))
    listed = write("states.pl", "".join(f"typed({json.dumps(state)}).\n" for state in states))
    goal = (
        "forall((typed(T), atom_string(Text, T), parse_state(Text, S), once(policy(S, A))),"
        " (writeq(A), nl))"
    )
    for state, action in zip(states, swipl(domain.path, program, listed, goal=goal), strict=True):
        decision = domain.explain(model.policy, state)
        if isinstance(model.policy, Tree):
            values = {path.action: path.value for path in decision.paths}
            assert values[action] == values[decision.action], state
        elif decision.rule and action != decision.action:
            body = [literal.goal.text for literal in model.policy.rules[decision.rule - 1].body]
            forced = rule_list([f"Action={action}", *body])
            assert domain.explain(forced, state).rule == 1, state


def test_exported_connect4_policies_choose_alike(write, connect4, tree_model):
    states = list(connect4_positions(1000, seed=7))
    assert_exported_program_agrees(write, connect4, tree_model, states)
    model, domain = hand_written("search2", "connect4")
    assert_exported_program_agrees(write, domain, model, states)


def test_exported_blocks_policies_choose_alike(write):
    chance = random.Random(0)
    starts = (random_start("3-7", "on", chance) for _ in range(1000))
    states = [f"blocks({towers},on({a},{b}))" for towers, (a, b) in starts]
    model, domain = hand_written(write("rules.pl", BLOCKS_RULES), "blocks")
    assert_exported_program_agrees(write, domain, model, states)
    assert_exported_program_agrees(write, domain, csrl.train(domain, "tg", episodes=600), states)


def test_an_exported_rule_list_reads_back(write):
    model, domain = hand_written(write("rules.pl", BLOCKS_RULES + "budget(5)."), "blocks")
    again = domain.read_rules(write("again.pl", csrl.show(model, "prolog")))
    assert again.budget == 5
    assert [[g.goal.text.replace("_B", "_1") for g in rule.body] for rule in again.rules] == [
        [goal.goal.text for goal in rule.body] for rule in model.policy.rules
    ]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("odd") / "odd.pl"
    path.write_text(AWKWARD, encoding="utf-8")
    with csrl.Domain(path) as domain:
        model = csrl.train(domain, "tg", cost=0, episodes=1500, temperature=10, min_examples=50)
    assert sorted(test.label.text for test in model.policy.tests()) == sorted(
        f"is({n})" for n in NAMES
    )
    return path, model


def test_names_stay_text_in_prolog(write, awkward):
    path, model = awkward
    goal = "forall((odd:constant(name, N), policy(s(N), N)), (writeq(N), nl))"
    assert swipl(path, write("policy.pl", csrl.show(model, "prolog")), goal=goal) == NAMES


def test_names_stay_text_in_dot(awkward):
    graph = csrl.show(awkward[1], "dot").encode()
    drawn = subprocess.run(["dot", "-Tjson"], input=graph, capture_output=True, check=True).stdout
    texts = [op.get("text") for node in json.loads(drawn)["objects"] for op in node["_ldraw_"]]
    assert {f"is({name})" for name in NAMES} <= {
        unescape(t) if "&#" in t else t for t in texts if t
    }


def test_a_rule_list_is_valid_dot():
    graph = csrl.show(hand_written("search1", "connect4")[0], "dot").encode()
    drawn = subprocess.run(["dot", "-Tplain"], input=graph, capture_output=True, check=True).stdout
    assert b"not forcedLose(1)" in drawn


def test_show_says_why_a_test_was_not_used(cli):
    cli(
        "train",
        BUILT_IN["domain"]["connect4"],
        "--learner=tg",
        "-o",
        "m.json",
        "--cost",
        1,
        "--episodes",
        100,
    )
    *lines, hint = cli("show", "m.json", "--refused").stdout.splitlines()
    rows = [line.split("|") for line in lines]
    assert {row[4].strip() for row in rows if "too dear" in row[3]} == {"unknown"}
    assert len({row[0] for row in rows}) == len(rows)
    assert "--taken-at" in hint
    assert (
        "too few examples"
        in cli("train", "connect4", "--learner=tg", "-o", "m.json", "--episodes", 3).stderr
    )


@pytest.mark.parametrize("header", ["", ":- module(more, []).\n"])
def test_an_export_has_the_settings_and_reaches_private_helpers(write, header):
    text = """
        :- module(mine, []).
        :- use_module(library(settings)).
        :- setting(n, integer, 1, '').
        initial_state(s).
        legal_action(s, A) :- between(1, 3, A).
        transition(s, A, done, R) :- ( secret(A) -> R = 1 ; R = 0 ).
        secret(A) :- setting(n, A).
    """
    files = (
        write("d.pl", text),
        write("t.pl", header + "right(A) :- secret(A). test(right(+action))."),
    )
    with csrl.Domain(files[0], files[1:], {"n": 3}) as domain:
        program = write("p.pl", csrl.show(csrl.train(domain, "tg", episodes=250), "prolog"))
    assert swipl(*files, program, goal="policy(s, A), print(A)") == ["3"]
