"""A slip in the prices is billed where the meaning is plain, and otherwise refused."""

import pytest
from conftest import DOMAINS

import csrl

LAMP = (DOMAINS / "lamp.pl").read_text() + "meter(lamp(on)). dial(lamp(_), 1). dial(lamp(_), 2).\n"
LINE = LAMP.count("\n") + 1
DEAR = "\ntest(meter(+state), [cost(100)])."
POWERED = "\ntest(meter(+state), [uses([power])])."
UNPAID = "has no cost, but calls the priced test"


@pytest.fixture
def bill(write):
    def units(declarations, body):
        rules = write("p.pl", f"policy(S, on) :- {body}.")
        model, domain = csrl.open_model(rules, write("d.pl", LAMP + declarations))
        with domain:
            assert domain.check(episodes=20).faults == []
            return csrl.evaluate(domain, model, episodes=20).units_per_decision

    return units


SLIPS = [
    ("price(meter, 50).\ntest(meter(+state)).", "no test uses the price of meter"),
    ("price(K, 5) :- member(K, [power, gas])." + POWERED, "no test uses the price of gas"),
    ("price(power, 1). price(power, 50)." + POWERED, "two prices, 1 and 50"),
    ("price(power, P) :- member(P, [1, 50])." + POWERED, "two prices, 1 and 50"),
    ("price(_, 1). price(power, 50)." + POWERED, "two prices, 1 and 50"),
    ("price(_, 1). price(_, 50)." + POWERED, "two prices, 1 and 50"),
    ("test(meter(+state), [cost(1), cost(5)]).", "two costs, 1 and 5"),
    ("test(w(+state)).\nw(S) :- meter(S)." + DEAR, UNPAID),
    ("test(w(+state)).\nw(S) :- v(S). v(S) :- maplist(meter, [S])." + DEAR, UNPAID),
    ("test(w(+state)).\nw(S) :- sensor(G), call(G, S). sensor(meter)." + DEAR, UNPAID),
    ("test(w(+state)).\nw(S) :- catch(meter(S), _, fail)." + DEAR, UNPAID),
    ("test((lit(+state), w(+state))).\nw(S) :- meter(S)." + DEAR, UNPAID),
    ("test(dial(+state, -n)).\ntest(dial(+state, 2), [cost(5)]).", UNPAID),
    ("test((dial(+state, N), odd(N))).\nodd(1). test(odd(-n), [cost(5)]).", UNPAID),
    (
        "test((lit(+state), meter(+state), dial(+state, 1))).\n"
        "test((lit(+state), meter(+state)), [cost(5)]).",
        UNPAID,
    ),
]


@pytest.mark.parametrize(("text", "cause"), SLIPS, ids=[text[:60] for text, _ in SLIPS])
def test_a_slip_is_refused_with_its_line(write, text, cause):
    with (
        pytest.raises(csrl.CsrlError, match=f"d.pl:{LINE}: .*{cause}"),
        csrl.Domain(write("d.pl", LAMP + text)) as domain,
    ):
        csrl.train(domain, "tg", episodes=1)


def test_check_finds_a_free_test_that_calls_a_priced_one(cli):
    errors = cli("check", DOMAINS / "wrong_prices.pl", "--set", "slip=inner", status=1).stderr
    assert f"wrong_prices.pl:10: test wrapper {UNPAID} meter" in errors


def test_a_rare_call_of_a_priced_test_is_refused_when_it_happens(write):
    text = """
        initial_state(N) :- random_between(1, 3000, N).
        legal_action(N, go) :- N > 0.
        transition(_, go, 0, 0).
        meter(_). w(N) :- N =:= 7, meter(N).
        test(w(+state)). test(meter(+state), [cost(100)]).
    """
    model, domain = csrl.open_model(write("p.pl", "policy(S, go) :- w(S)."), write("d.pl", text))
    with domain:
        csrl.evaluate(domain, model, episodes=1)
        with pytest.raises(csrl.CsrlError, match=UNPAID):
            csrl.evaluate(domain, model, episodes=30_000)


@pytest.mark.parametrize(
    ("declarations", "body", "units"),
    [
        ("test((lit(+state), meter(+state)))." + DEAR, "lit(S), meter(S)", 100),
        ("test((lit(+state), \\+ meter(+state)))." + DEAR, "lit(S), \\+ meter(S)", 100),
        (
            "test((dial(+state, 1), meter(+state))). price(power, 7).\n"
            "test(dial(+state, 1), [cost(2), uses([power])])." + POWERED,
            "dial(S, 1), meter(S)",
            9,
        ),
    ],
)
def test_a_conjunction_with_no_cost_pays_for_its_parts(bill, declarations, body, units):
    assert bill(declarations, body) == units


def test_a_priced_test_may_recurse_deeply_beside_a_free_one(write):
    text = """
        deep(_, 0). deep(S, N) :- N > 0, M is N - 1, deep(S, M).
        test(deep(+state, 1)). test(deep(+state, 300_000), [cost(9)]).
    """
    with csrl.Domain(write("d.pl", LAMP + text)) as domain:
        assert "deep(300000)" in domain.query("lamp(on)")["on"]


MEANT = [
    ("test((lit(+state), meter(+state)), [cost(0)])." + DEAR, "lit(S), meter(S)", 0),
    ("w(S) :- meter(S). test(w(+state), [cost(0)])." + DEAR, "w(S)", 0),
    ("w(S) :- meter(S). test(w(+state), [uses([power])]). price(power, 3)." + POWERED, "w(S)", 3),
    (
        "deep(_, 0). deep(S, N) :- N > 0, M is N - 1, deep(S, M).\n"
        "test(deep(+state, 1)). test(deep(+state, 3), [cost(9)]).",
        "deep(S, 1), deep(S, 3)",
        9,
    ),
    ("price(power, 1). price(_, 9)." + POWERED, "meter(S)", 1),
    ("price(power, 2). price(power, 2.0)." + POWERED, "meter(S)", 2),
    ("price(Key, P) :- atom_length(Key, P)." + POWERED, "meter(S)", 5),
    ("price(meter, 4). test(meter(+state), [cost(C)]) :- price(meter, C).", "meter(S)", 4),
    (
        ":- setting(fitted, boolean, false, ''). price(power, 4).\n"
        "test(meter(+state), [uses([power])]) :- setting(fitted, true).",
        "lit(S)",
        0,
    ),
]


@pytest.mark.parametrize(("declarations", "body", "units"), MEANT, ids=[m[0][:60] for m in MEANT])
def test_prices_that_are_meant_stay_as_written(bill, declarations, body, units):
    assert bill(declarations, body) == units
