"""Files as users write them work, and each mistake gets its place and its cause."""

import json
import shutil

import pytest
from conftest import DOMAINS

import csrl

COIN = (DOMAINS / "coin.pl").read_text()
LINE = COIN.count("\n") + 1
HEADS = "heads(coin(heads)).\ntest(heads(+state)).\n"


def root_tests(domain, *tests, **options):
    with csrl.Domain(domain, tests, **options) as loaded:
        return loaded.query("coin(heads)")["heads"]


@pytest.mark.parametrize(
    "text",
    [
        COIN + HEADS,
        ":- module(mine, []).\n" + COIN + HEADS,
        "\ufeff" + (COIN + HEADS).replace("\n", "\r\n"),
        "heads(coin(edge)).\n" + COIN + HEADS,
        COIN.replace("member(Call, [heads, tails])", "member(Call, all)")
        + "member(heads, all).\nmember(tails, all).\n"
        + HEADS,
        ":- use_module(library(clpfd)).\n" + COIN + "heads(_) :- X #> 1, X #< 3, X == 2.\n"
        "test(heads(+state)).",
        COIN + ":- table heads/1.\nheads(S) :- heads(S).\n" + HEADS,
        COIN + "heads(S) :- catch(atom_length(_, _), _, S = coin(heads)).\ntest(heads(+state)).",
    ],
    ids=["plain", "header", "bom-crlf", "discontiguous", "member", "clpfd", "tabling", "catch"],
)
def test_ordinary_files_work(write, text):
    assert root_tests(write("it's my/domain é.pl", text)) == ["peek", "heads"]


def test_a_sibling_adds_to_the_bias(write):
    write("in/helper.pl", HEADS + "test(peek(+state, tails), [cost(2)]).")
    assert root_tests(write("in/d.pl", COIN + ":- ensure_loaded(helper).")) == ["peek", "heads"]


@pytest.mark.parametrize("domain_header", ["", ":- module(mine, []).\n"])
@pytest.mark.parametrize("tests_header", ["", ":- module(more, [test/1]).\n"])
def test_a_tests_file_adds_and_erases_nothing(write, domain_header, tests_header):
    domain = write(
        "d.pl", domain_header + COIN + "side(heads).\nold(_) :- side(heads).\ntest(old(+state))."
    )
    more = "side(tails).\nnew(S, X) :- side(tails), peek(S, X).\n"
    more += "test(new(+state, #side), [cost(1)]).\n"
    tests = write("t.pl", tests_header + more + "constant(side, heads).")
    assert root_tests(domain, tests) == ["peek", "old", "new(heads)"]


def test_two_files_with_the_same_names_do_not_meet(write):
    header = ":- module(mine, []).\n" + COIN + "test(it(+state)).\n"
    yes, no = write("a/d.pl", header + "it(_)."), write("b/d.pl", header + "it(none).")
    assert [root_tests(path) for path in (yes, no, yes)] == [
        ["peek", "it"],
        ["peek"],
        ["peek", "it"],
    ]


def test_accents_and_printing_under_the_c_locale(cli, write):
    write("été.pl", COIN + ":- writeln(loaded).\nété(_) :- writeln(asked).\ntest(été(+state)).")
    done = cli("query", "été.pl", "coin(heads)", "--json", env={"LC_ALL": "C"})
    assert json.loads(done.stdout) == {"actions": {"heads": ["peek", "été"], "tails": ["été"]}}
    assert done.stderr.split() == ["loaded", "asked"]


def test_directives_see_a_setting(write):
    text = ":- setting(n, integer, 1, '').\n:- setting(n, N), assertz(seen(_, N)).\n"
    path = write("d.pl", COIN + text + "test(seen(+state, 2)).")
    assert root_tests(path, settings={"n": 2}) == ["peek", "seen(2)"]
    assert root_tests(path) == ["peek"]
    with pytest.raises(csrl.CsrlError, match="cannot be two: its type is integer"):
        root_tests(path, settings={"n": "two"})


def test_a_misspelt_setting_is_refused():
    with pytest.raises(csrl.CsrlError, match=r"no setting oponent.*Did you mean opponent"):
        csrl.Domain("connect4", settings={"oponent": "random"})


T = "\ntest(t(+state, +action))."
MISTAKES = [
    ("b(X :- .", "[Ss]yntax error"),
    ("test(peak(+state, +action)).", r"peak/2 is declared but not defined. Did you mean peek/2\?"),
    ("test(peek(+state, heads), [cots(1)]).", "unknown option cots.*Did you mean cost"),
    ("test(peek(+stat, +action)).", r"\+stat, but no action.*Did you mean state"),
    ("test(peek(+state, #(side))).", "no constants"),
    ("test(peek(+state, +side)).", r"\+side, but no action"),
    ("test(peek(+state, heads), [cost(-1)]).", "cost must be a number, 0 or more"),
    ("test(peek(+state, heads), [cost(dear)]).", "cost must be a number"),
    ("test(peek(+state, heads), [cost(1.0Inf)]).", "cost must be a number"),
    ("test(peek(+state, heads), [uses([lidar])]).", "lidar has no price"),
    ("test(peek(+state, +action), [cost(2)]).", "already declared"),
    ("test(peek(+state, N)) :- between(1, inf, N).", "limit of 10,000"),
    ("test(peek(+state, #(n))). constant(n, N) :- between(1, 20000, N).", "limit of 10,000"),
    (":- halt.", "called halt"),
    (":- initialization(halt(0)).", "called halt"),
    (":- fail.", "failed"),
    (":- nothing_here.", "nothing_here/0"),
    ("horizon(never).", "whole number"),
    ("t(S, A) :- t(S, A)." + T, "test t did not finish"),
    ("t(S, A) :- catch(t(S, A), _, fail)." + T, "test t (did not finish|overflowed)"),
    ("t(_, _) :- repeat, catch(forall(repeat, true), _, fail)." + T, "test t did not finish"),
    ("t(_, _) :- length(_, 1_000_000_000)." + T, "overflowed the stack"),
    ("t(_, _) :- throw(oops)." + T, "threw oops"),
    ("t(_, A) :- _ is A + 1." + T, "raised an error"),
    ("t(_, _) :- catch(halt, _, true)." + T, "called halt"),
    ("t(S, _) :- helper(S)." + T, "helper/1, which is not defined"),
]


@pytest.mark.parametrize(("text", "cause"), MISTAKES, ids=[text[:40] for text, _ in MISTAKES])
def test_a_mistake_names_its_place_and_cause(write, text, cause):
    with (
        pytest.raises(csrl.CsrlError, match=f"d.pl:{LINE}: .*{cause}"),
        csrl.Domain(write("d.pl", COIN + text), inference_limit=1_000_000) as domain,
    ):
        csrl.train(domain, "tg", episodes=5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("initial_state(coin(Side)) :-", "initial_state(coin(_)) :-", ":2: .*not ground"),
        ("initial_state(", "inital_state(", ": .*Did you mean inital_state/1"),
        (
            "member(Call, [heads, tails])",
            "between(1, inf, Call)",
            ":3: .*more than 100,000 actions",
        ),
        ("( Side == Call ->", "fail, ( Side == Call ->", ":4: transition/4 failed"),
        ("Reward = 0", "Reward is nan", ":4: .*not a finite number"),
        ("Reward = 0", "Reward is inf", ":4: .*not a finite number"),
        ("Reward = 0", "Reward = none", ":4: .*not a finite number"),
        ("done(Reward),", "done(_),", ":4: .*not ground"),
    ],
)
def test_a_breach_of_the_contract_is_named(write, old, new, cause):
    path = write("d.pl", COIN.replace(old, new))
    with pytest.raises(csrl.CsrlError, match=f"d.pl{cause}"), csrl.Domain(path) as domain:
        csrl.train(domain, "tg", episodes=30)


def test_a_call_that_takes_time_but_few_inferences_is_stopped(write):
    path = write("d.pl", COIN + "t(_, _) :- t(1).\nt(N) :- M is N * 2, t(M)." + T)
    with pytest.raises(csrl.CsrlError, match="within 10 seconds"):
        root_tests(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tests(peek(+state, heads)).", "declares no test"),
        ("peek(_, _).\ntest(peek(+state, heads)).", "another file already defines"),
        ("transition(_, _, done(1), 1).\n" + HEADS, "cannot redefine transition/4"),
        (b"% caf\xe9 au lait\nt('\xe9t\xe9').\ntest(t(+state)).", "UTF-8"),
    ],
)
def test_a_tests_file_is_never_silently_lost(write, text, cause):
    with pytest.raises(csrl.CsrlError, match=f"t.pl.*{cause}"):
        root_tests(DOMAINS / "coin.pl", write("t.pl", text))


def test_a_tests_file_cannot_quietly_reprice_a_key(write):
    domain = write("d.pl", COIN + "price(lamp, 1).\nprice(_, 9).")
    tests = "test(peek(+state, heads), [uses([lamp])]).\n"
    assert root_tests(domain, write("t.pl", tests)) == ["peek", "peek(heads)"]
    with pytest.raises(csrl.CsrlError, match="two prices, 1 and 5"):
        root_tests(domain, write("t.pl", tests + "price(lamp, 5)."))


def test_check_measures_and_points_out(cli, write):
    tests = """
        always(_). never(none). again(S, A) :- peek(S, A).
        slow(S, A) :- numlist(1, 500, _), \\+ peek(S, A).
        test(always(+state)). test(never(+state)). test(again(+state, +action), [cost(1)]).
        test(slow(+state, +action), [cost(1)]). sucess(_). horzon(3).
    """
    report = json.loads(cli("check", write("d.pl", COIN + tests), "--json").stdout)
    found = {test["test"]: test for test in report["tests"]}
    assert {name: test["note"] for name, test in found.items()} == {
        "peek": "",
        "always": "always holds",
        "never": "never holds",
        "again": "same as peek",
        "slow": "",
    }
    assert found["peek"]["holds"] == 0.5
    assert found["slow"]["inferences"] > 500 > 5 > found["peek"]["inferences"]
    assert report["notes"] == [
        "horzon/1 is defined, and means nothing to csrl. Did you mean horizon/1?"
    ]
    assert cli("check", "d.pl", "--candidates").stdout.split() == list(found)


def test_check_reports_every_fault(cli, write):
    tests = "a(_) :- maybe.\nb(_) :- throw(x).\ntest(a(+state)).\ntest(b(+state))."
    errors = cli("check", write("d.pl", COIN + tests), status=1).stderr
    assert f"d.pl:{LINE + 2}: test a changes its answer" in errors
    assert f"d.pl:{LINE + 1}: test b threw x" in errors


def test_a_model_takes_its_files_again_and_says_what_changed(cli, write, tmp_path):
    write("a/d.pl", COIN + ":- include(part).")
    write("a/part.pl", "% empty so far")
    write("a/t.pl", HEADS)
    cli("train", "a/d.pl", "--tests", "a/t.pl", "--learner=tg", "-o", "a/m.json", "--episodes", 300)
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert "--domain d.pl --tests t.pl" in cli("evaluate", "b/m.json", status=1).stderr
    command = ["evaluate", "b/m.json", "--domain", "b/d.pl", "--tests", "b/t.pl", "--json"]
    done = cli(*command)
    assert (json.loads(done.stdout)["success_rate"], done.stderr) == (1, "")
    write("b/part.pl", "% edited")
    assert "part.pl has changed" in cli(*command).stderr


@pytest.mark.parametrize(
    "goal",
    [
        "shell('touch hacked')",
        "forcedLose(State,Action,1),shell('touch hacked')",
        "forcedLose(State,Action,1)], shell('touch hacked'), [true",
        "user:forcedLose(State,Action,1)",
        "forcedLose(State,Action,9)",
        "play(State,Action,Next)",
    ],
)
def test_an_edited_model_is_refused(cli, tmp_path, tree_file, goal):
    path = tmp_path / tree_file
    path.write_text(path.read_text().replace("forcedLose(State,Action,1)", goal))
    assert "is refused" in cli("evaluate", tree_file, status=1).stderr
    assert not (tmp_path / "hacked").exists()


def test_a_model_cannot_name_files_or_goals_to_run(cli, write, tmp_path):
    write("d.pl", COIN + ":- setting(hook, any, true, '').\n:- setting(hook, Goal), call(Goal).")
    cli("train", "d.pl", "--learner=tg", "-o", "m.json", "--episodes", 5)
    text = (tmp_path / "m.json").read_text()
    write("hook.json", text.replace('"hook": "true"', '"hook": "shell(\'touch hacked\')"'))
    assert (
        "could run as a goal" in cli("evaluate", "hook.json", "--domain", "d.pl", status=1).stderr
    )
    write("named.json", text.replace('"built_in": false', '"built_in": true'))
    assert "--domain d.pl" in cli("evaluate", "named.json", status=1).stderr
    assert not (tmp_path / "hacked").exists()


@pytest.mark.parametrize("line", ["horizon(3).", ":- set_prolog_flag(double_quotes, codes)."])
def test_the_users_init_file_is_not_loaded(write, tmp_path, monkeypatch, line):
    write("config/swi-prolog/init.pl", line)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with csrl.Domain(DOMAINS / "coin.pl") as domain:
        assert domain.facts.horizon == 200


def test_interleaved_facts_give_no_warning(cli):
    assert cli("check", DOMAINS / "interleaved.pl").stderr == ""


@pytest.mark.parametrize(
    ("fact", "name"),
    [
        ("action(pick(1)).", "action/1"),
        ("action(eat).", "action/1"),
        ("action(A) :- atom_length(A, 3).", "action/1"),
        ("root(oak).", "root/1"),
        ("test(blood).", "test/1"),
        ("test(3).", "test/1"),
        ("price(apple, 3).", "price/2"),
        ("horizon(far).", "horizon/1"),
    ],
)
def test_background_knowledge_with_a_reserved_name_is_pointed_out(cli, write, fact, name):
    write("facts.pl", f"% Background knowledge\n{fact}")
    errors = cli("check", write("d.pl", COIN + ":- consult(facts)."), status=1).stderr
    assert "facts.pl:2: " in errors
    assert f"{name} is reserved" in errors or f"{name}, which csrl reads as" in errors


def test_files_are_noted_however_and_whenever_they_are_read(write):
    seen, opened, consulted = (write(name, "fact.") for name in ("a.txt", "b.txt", "c.pl"))
    text = f"""
        :- see('{seen}'), read(_), seen.
        t(_) :- read_file_to_terms('{opened}', _, []), ensure_loaded('{consulted}').
        test(t(+state)).
    """
    path = write("d.pl", COIN + text)
    with csrl.Domain(path) as domain:
        assert domain.files == [path, seen]
        domain.read_rules(write("p.pl", "policy(_, heads)."))
        domain.query("coin(heads)")
        assert domain.call("files_read") == list(map(str, [path, seen, opened, consulted]))
