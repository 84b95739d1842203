"""Horizons, time limits, table space and the size of a bias."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import DOMAINS

import csrl

LAMP = (DOMAINS / "lamp.pl").read_text()
LINE = LAMP.count("\n") + 1
LONG = (DOMAINS / "long.pl").read_text()
BEST = "policy(S, a) :- x(S).\npolicy(_, b)."


def test_a_domain_that_outlasts_the_default_horizon_is_refused(write):
    model, domain = csrl.open_model(write("p.pl", BEST), DOMAINS / "long.pl")
    with domain:
        with pytest.raises(csrl.CsrlError, match=r"long.pl: .*Add the line horizon\(10000\)\."):
            csrl.train(domain, "tg")
        with pytest.raises(csrl.CsrlError, match="outlasts the default horizon"):
            csrl.evaluate(domain, model)


@pytest.mark.parametrize(("horizon", "cut_off"), [(10_000, 0), (9_999, 1), (200, 1)])
def test_an_episode_is_cut_off_only_if_it_could_go_on(write, horizon, cut_off):
    path = write("d.pl", f"{LONG}horizon({horizon}).")
    model, domain = csrl.open_model(write("p.pl", BEST), path)
    with domain:
        (row,) = csrl.evaluate(domain, model, episodes=1).outcomes
    assert (row[0], row[1], row[-1]) == (1 - cut_off, horizon, cut_off)


def test_a_domain_whose_episodes_sometimes_end_needs_no_horizon(write):
    text = LONG.replace("s(0,X)) :-", "s(N,X)) :- ( maybe(0.1) -> N = 9990 ; N = 0 ),")
    model, domain = csrl.open_model(write("p.pl", BEST), write("d.pl", text))
    with domain:
        assert 0 < csrl.evaluate(domain, model, episodes=100).success_rate < 0.3


def test_the_time_limit_stops_whatever_blocks(write):
    """The cases only wait, so they run side by side."""
    test = " test(t(+state))."
    cases = {
        "t(_) :- sleep(1000)." + test: f":{LINE}: test t did not finish within 10 seconds",
        "t(_) :- thread_get_message(_)." + test: f":{LINE}: test t did not finish within 10",
        "t(_) :- shell('sleep 1000')." + test: ": .*did not finish within 10 seconds",
        "t(_) :- sig_atomic(sleep(1000))." + test: ": .*could not be interrupted",
        # Loading is allowed 60 seconds. The directive sees that it is, and shortens the wait.
        ":- flag(csrl_patience, 60, 5), sleep(1000).": f":{LINE}: loading did not finish",
    }

    def refuse(number, text, message):
        with (
            pytest.raises(csrl.CsrlError, match=f"d{number}.pl{message}"),
            csrl.Domain(write(f"d{number}.pl", LAMP + text)) as domain,
        ):
            csrl.train(domain, "tg", episodes=5)

    with ThreadPoolExecutor(len(cases)) as threads:
        list(threads.map(refuse, range(len(cases)), cases, cases.values()))


def test_a_prompt_for_input_is_refused_at_once(cli):
    errors = cli("check", DOMAINS / "prompts.pl", status=1).stderr
    assert "prompts.pl:3: a directive asked for input" in errors
    assert errors.count("which") < 5


SMALL_TABLES = ":- set_prolog_flag(table_space, 2_000_000).\n"


def test_tables_are_cleared_before_they_fill(write):
    path = write("d.pl", SMALL_TABLES + (DOMAINS / "tabled.pl").read_text())
    with csrl.Domain(path) as domain:
        assert (
            csrl.evaluate(domain, csrl.train(domain, "tg", episodes=100), episodes=5).decisions
            == 100
        )


def test_one_episode_may_table_more_than_there_is_room_for(write):
    text = (DOMAINS / "tabled.pl").read_text().replace("s(L, 20)", "s(L, 400)")
    rules = write("p.pl", "policy(S, a) :- odd_head(S).")
    model, domain = csrl.open_model(rules, write("d.pl", f"{SMALL_TABLES}{text}horizon(400)."))
    with domain:
        assert csrl.evaluate(domain, model, episodes=2).decisions == 800


def test_a_full_table_space_is_called_that(write):
    text = ":- table n/1. n(N) :- between(1, inf, N). t(_) :- n(_). test(t(+state))."
    with (
        csrl.Domain(write("d.pl", SMALL_TABLES + LAMP + text)) as domain,
        pytest.raises(csrl.CsrlError, match="test t filled the table space"),
    ):
        csrl.train(domain, "tg", episodes=5)


def test_duplicates_do_not_count_towards_the_limit_on_candidates(write):
    text = """
        row(Age) :- between(1, 10_001, I), Age is I mod 157.
        older(_, _).
        constant(age, Age) :- row(Age).
        test(older(+state, #(age))).
        test(older(+state, Age)) :- row(Age).
        action(on) :- row(_).
    """
    with csrl.Domain(write("d.pl", LAMP + text)) as domain:
        assert len(domain.bias.candidates(domain.bias.scope)) == 157 + len(["lit", "on", "off"])
