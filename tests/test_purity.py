"""An answer depends on the state alone, and an episode on no other episode."""

import numpy as np
import pytest
from conftest import DOMAINS, rule_list

import csrl

LAMP = (DOMAINS / "lamp.pl").read_text()
LINE = LAMP.count("\n") + 1
ANY = "policy(_, on)."


def test_episodes_that_draw_many_numbers_are_independent(write):
    model, domain = csrl.open_model(write("p.pl", "policy(_, stop)."), DOMAINS / "many_draws.pl")
    with domain:
        returns = csrl.evaluate(domain, model, episodes=250).net_returns
    assert abs(np.corrcoef(returns[:-1], returns[1:])[0, 1]) < 0.2
    assert returns.std() == pytest.approx((10_000 / 12) ** 0.5, rel=0.15)


def test_an_episode_does_not_depend_on_what_the_last_one_drew(write):
    text = """
        initial_state(s(X)) :- X is random_float.
        legal_action(s(_), A) :- member(A, [few, many]).
        transition(s(X), A, done, X) :- forall(( A == many, between(1, 999, _) ), maybe(1.0)).
    """
    returns = []
    for action in ("few", "many"):
        rules = write("p.pl", f"policy(_, {action}).")
        model, domain = csrl.open_model(rules, write("d.pl", text))
        with domain:
            returns.append(list(csrl.evaluate(domain, model, episodes=20).net_returns))
    assert returns[0] == returns[1]
    assert len(set(returns[0])) == 20


def test_a_domain_that_seeds_each_episode_alike_is_refused(write):
    text = LAMP.replace("random_member", "set_random(seed(1)), random_member")
    with (
        csrl.Domain(write("d.pl", text)) as domain,
        pytest.raises(csrl.CsrlError, match=r"d.pl:2: .*fixed random seed"),
    ):
        csrl.train(domain, "tg", episodes=5)


def test_train_revise_and_evaluate_refuse_a_random_test(write):
    path = write("d.pl", LAMP + "flicker(_) :- maybe(0.7). test(flicker(+state)).")
    model, domain = csrl.open_model(write("p.pl", ANY), path)
    with domain:
        for command in (
            lambda: csrl.train(domain, "tg", episodes=5),
            lambda: csrl.train(domain, "direct"),
            lambda: csrl.revise(domain, model, cost=1),
            lambda: csrl.evaluate(domain, model),
        ):
            with pytest.raises(csrl.CsrlError, match=f"d.pl:{LINE}: test flicker .*draws random"):
                command()


def test_a_test_that_is_random_in_rare_states_is_refused_in_play(write):
    text = """
        initial_state(N) :- random_between(1, 1000, N).
        legal_action(N, on) :- N > 0.
        transition(_, on, 0, 0).
        t(7) :- maybe. test(t(+state)).
    """
    model, domain = csrl.open_model(write("p.pl", "policy(S, on) :- t(S)."), write("d.pl", text))
    with domain:
        domain.vet()
        with pytest.raises(csrl.CsrlError, match=r"d.pl:5: test t .*draws random.*t\(7\)"):
            csrl.evaluate(domain, model, episodes=10_000)
        with pytest.raises(csrl.CsrlError, match="draws random"):
            csrl.train(domain, "tg", episodes=10_000)


STATEFUL = {
    "hidden side": (DOMAINS / "asserted_state.pl").read_text(),
    "counter": LAMP + "t(_) :- flag(asked, N, N + 1), N < 5. test(t(+state)).",
    "global": LAMP.replace("[on, off]).", "[on, off]), nb_setval(side, X).", 1)
    + "t(_) :- nb_getval(side, on). test(t(+state)).",
    "wins so far": LAMP.replace("R = 1", "assertz(won), aggregate_all(count, won, R)"),
    "cache with no key": LAMP
    + ":- dynamic kept/1. test(t(+state)).\n"
    + "t(lamp(X)) :- ( kept(Y) -> true ; assertz(kept(X)), Y = X ), Y == on.",
    "kept draw": LAMP.replace("R = 1", "prize(R)")
    + ":- dynamic kept/1. prize(R) :- ( kept(R) -> true ; random(R), assertz(kept(R)) ).",
}


@pytest.mark.parametrize("text", STATEFUL.values(), ids=STATEFUL)
def test_state_outside_the_state_is_refused(write, text):
    with csrl.Domain(write("d.pl", text)) as domain:
        with pytest.raises(csrl.CsrlError, match=r"d.pl:\d+: .*changes its answer"):
            csrl.train(domain, "tg", episodes=5)
        assert "changes its answer" in domain.check().faults[0]


PURE = {
    "asserted at load": ":- assertz(bright(lamp(on))). t(S) :- bright(S).",
    "cache": """
        :- dynamic kept/2.
        t(S) :- ( kept(S, A) -> true ; ( lit(S) -> A = y ; A = n ), assertz(kept(S, A)) ), A == y.
    """,
    "loaded on first use": """
        :- dynamic bright/1.
        t(S) :- ( bright(_) -> true ; assertz(bright(lamp(on))) ), bright(S).
    """,
    "tabled": ":- table t/1. t(S) :- t(S). t(lamp(on)).",
    "counts its calls": "t(S) :- flag(calls, N, N + 1), lit(S).",
}


@pytest.mark.parametrize("text", PURE.values(), ids=PURE)
def test_caches_and_tables_are_legal(write, text):
    rules = write("p.pl", "policy(S, on) :- t(S).\npolicy(_, off).")
    model, domain = csrl.open_model(rules, write("d.pl", f"{LAMP}{text}\ntest(t(+state))."))
    with domain:
        assert csrl.evaluate(domain, model, episodes=50).net_return == 1


def test_legal_action_may_shuffle_its_answers(write):
    text = LAMP.replace("member(A, [on, off])", "random_permutation([on, off], L), member(A, L)")
    rules = write("p.pl", "policy(S, on) :- lit(S).\npolicy(_, off).")
    model, domain = csrl.open_model(rules, write("d.pl", text))
    with domain:
        csrl.train(domain, "tg", episodes=20)
        assert csrl.evaluate(domain, model, episodes=50).net_return == 1


@pytest.mark.parametrize(
    "loader", [":- consult(other).", "t(_) :- consult('{}'). test(t(+state))."]
)
def test_a_redefinition_that_erases_clauses_is_refused(write, loader):
    other = write("other.pl", "lit(none).")
    with (
        pytest.raises(csrl.CsrlError, match=r"other.pl:1: .*lit/1.*d.pl:7.*erases"),
        csrl.Domain(write("d.pl", LAMP + loader.format(other))) as domain,
    ):
        csrl.train(domain, "tg", episodes=5)


def test_vetting_changes_no_result():
    with csrl.Domain("rover") as domain:
        with domain.borrow() as own:
            before = own.play(rule_list(), 1, 50).outcomes
        domain.vet()
        with domain.borrow() as own:
            assert (own.play(rule_list(), 1, 50).outcomes == before).all()
