"""The figures that train and evaluate report, and the terms on which they are taken."""

import json
import shutil

import pytest
from conftest import DOMAINS

import csrl
from csrl.domains.library import BUILT_IN

COIN = (DOMAINS / "coin.pl").read_text()
PRIZE = """
:- op(200, xfx, times).
:- setting(prize, number, 1, '').
:- setting(bonus, any, 1 times 1, '').
:- setting(prize, Prize), assertz(loaded_with(Prize)).
initial_state(s).
legal_action(s, go).
transition(s, go, done, R) :- loaded_with(Prize), setting(bonus, A times B), R is Prize * A * B.
look(_).
test(look(+state), [cost(1)]).
"""
LOOK = "policy(S, go) :- look(S).\n"


def test_every_evaluation_reports_the_share_cut_off(cli, write):
    text = """
        horizon(3).
        initial_state(N) :- random_member(N, [1, 2, 3, 9]).
        legal_action(N, go) :- N > 0.
        transition(N, go, M, 1) :- M is N - 1.
    """
    command = ["evaluate", write("p.pl", "policy(_, go)."), "--domain", write("d.pl", text)]
    share = json.loads(cli(*command, "--json").stdout)["cut_off"]
    assert share == pytest.approx(0.25, abs=0.05)
    header, _, row, *_ = cli(*command).stdout.splitlines()
    assert header.endswith("cut off")
    assert row.endswith(f"{share:.1%}")


def test_episodes_without_a_decision_are_an_error(write):
    path = write("d.pl", COIN.replace("legal_action(coin(_)", "legal_action(coin(_, _)"))
    model, domain = csrl.open_model(write("p.pl", "policy(S, A) :- peek(S, A)."), path)
    for work in (
        lambda: csrl.evaluate(domain, model),
        lambda: csrl.train(domain, "tg"),
        lambda: csrl.train(domain, "direct"),
        lambda: csrl.revise(domain, model, cost=1),
    ):
        with pytest.raises(csrl.CsrlError, match=r"d\.pl: there was no decision"):
            work()


def test_an_exported_rule_list_keeps_its_cost_and_settings(write):
    path = write("d.pl", PRIZE)
    settings = {"prize": 5, "bonus": "2 times 3"}
    model, _ = csrl.open_model(write("p.pl", LOOK), path, settings=settings)
    model.cost = 2.0
    exported = write("exported.pl", csrl.show(model, "prolog"))
    for given, expected in (({}, 5 * 6 - 2), ({"prize": 7}, 7 * 6 - 2)):
        again, domain = csrl.open_model(exported, path, settings=given)
        assert csrl.evaluate(domain, again, episodes=2).net_return == expected


def test_an_export_opens_where_the_default_settings_do_not_load(write):
    path = write("d.pl", PRIZE + ":- setting(prize, Prize), Prize > 1.")
    model, domain = csrl.open_model(write("p.pl", "policy_setting(prize, 4).\n" + LOOK), path)
    assert csrl.evaluate(domain, model, episodes=2).net_return == 3


def test_an_export_of_the_last_release_keeps_its_cost_and_settings(write):
    text = """:- encoding(utf8).

% Rule list for d.pl (direct, cost 2, prize=5, bonus=2 times 3, seed 0)
% Load it after the domain and its tests files.

:- forall(( member(Name-Value, ['prize'-(5), 'bonus'-(2 times 3)]), current_setting(Module:Name) ),
          set_setting(Module:Name, Value)).
"""
    model, domain = csrl.open_model(write("p.pl", text + LOOK), write("d.pl", PRIZE))
    assert csrl.evaluate(domain, model, episodes=2).net_return == 28


def test_a_models_settings_hold_unless_the_caller_gives_others(write):
    path = write("d.pl", PRIZE)
    with csrl.Domain(path, settings={"prize": 5}) as domain:
        model = csrl.train(domain, "tg", episodes=5)
    with csrl.Domain(path) as plain, csrl.Domain(path, settings={"prize": 1}) as given:
        assert csrl.evaluate(plain, model, episodes=2).net_return == 5
        assert csrl.evaluate(given, model, episodes=2).net_return == 1
        assert csrl.train(plain, "tg", episodes=5).origin.settings["prize"] == "1"


def test_a_comparison_takes_one_cost(cli, write):
    files = [write(f"{cost}.pl", f"policy_cost({cost}).\n{LOOK}") for cost in (2, 7)]
    out = cli("evaluate", *files, "--domain", write("d.pl", PRIZE), "--json").stdout
    first, second = map(json.loads, out.splitlines())
    assert (first["net_return"], second["net_return"]) == (-1, -6)
    assert (second["versus"]["cost"], second["versus"]["net_return"]["difference"]) == (2, 0)


def test_an_edited_copy_of_a_built_in_domain_gets_a_notice(tmp_path, tree_file, tree_model, caplog):
    copy = shutil.copytree(BUILT_IN["domain"]["connect4"].parent, tmp_path / "copy")
    csrl.open_model(tmp_path / tree_file, copy / "connect4.pl")
    assert caplog.messages == []
    with (copy / "connect4/opponents.pl").open("a") as file:
        file.write("% edited\n")
    with csrl.Domain(copy / "connect4.pl") as domain:
        for _ in range(2):
            csrl.evaluate(domain, tree_model, episodes=1)
    (notice,) = caplog.messages
    assert "differs from the built-in connect4" in notice


def test_train_quotes_the_saved_policy(cli, tmp_path):
    """While TG explores it calls the coin at random, and earns far less."""
    options = ["--episodes", 300, "--temperature", 100, "--json"]
    done = cli("train", DOMAINS / "coin.pl", "--learner=tg", "-o", "m.json", *options)
    assert "Net return 0.8 ± 0 (95% interval) on 1,000 fresh episodes" in done.stderr
    assert json.loads(done.stdout)["measured"]["net_return"] == pytest.approx(0.8)
    assert csrl.Model.load(tmp_path / "m.json").training.measured.success_rate == 1


def test_check_finds_fault_with_a_domain_that_has_no_decision(cli, write):
    text = "initial_state(s(1, 2)). legal_action(s(_), go). transition(_, _, done, 0)."
    assert "no decision" in cli("check", write("d.pl", text), status=1).stderr
