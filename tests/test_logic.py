"""Terms against Prolog's own reading of them, and the fit on a table that is built by hand."""

from itertools import product
from random import Random

import numpy as np
import pytest
from conftest import swipl

from csrl.learners.direct.answers import FREE, Columns, pack
from csrl.learners.direct.config import Config
from csrl.learners.direct.fit import fit
from csrl.learners.direct.objective import Objective
from csrl.learners.direct.table import Table
from csrl.logic.bias import Candidate
from csrl.logic.literals import Literal
from csrl.logic.reader import read_term
from csrl.logic.terms import Variable, resolve, unify
from csrl.worlds.protocol import Call, Line, Probe

LEAVES = r"""
    X Y Long_name _Hidden X1 Étage
    a aX a_B [] '[]' {} (-) (=) (\+) (',') ('|') (;) ! (is) été 'Été' 日本 '€5' 'a.B'
    'X' '' 'it''s' 'a,B' 'f(X' ']' '"' '\\' 'a\\' '\\X' '\nX' '\x1\' '\x1\X' '\x1\\x2\' '\x1b\\''
    '\a\'X' '\\1\'X' '\\\\' '\\A\\' '\0\' '\x1\1\'X' '\x7f\A\\' '\x200b\' '\xa0\' 'e\x301\X'
    "X" "" "a\"X" "it's" "\\" "\x1\" "(X,"
    0 -1 1.5 -0.25 1.0e10 1.0e100 1.0e-7 1.0Inf -1.0Inf 1.5NaN 1r3 0'X 12345678901234567890123
""".split()  # noqa: SIM905
FORMS = [
    *("f(@)", "g(@,@)", "'F x'(@,@)", "[@]", "[@,@]", "[@|@]", "{@}", "{@,@}", "f()"),
    *("-(@)", "-(-(@))", "\\+(@)", "dynamic(@)"),
    *(f"'{sign}'(@,@)" for sign in ("-", "*", "=", "\\\\=", "=<", "==", "=..", ",", ";", "->")),
    *(f"{name}(@,@)" for name in ("is", "mod", "':'", "':-'", "'|'")),
]
DESCRIBE = """
% As writeq/1 writes it, and then its variables.
describe(Text) :-
    term_string(Term, Text, [variable_names(Names)]),
    Options = [quoted(true), priority(999), variable_names(Names), nl(true)],
    write_term(Term, Options),
    term_variables(Term, Variables),
    write_term(Variables, Options).

% Binding the variables of the first text gives the term of the second.
boxed(Text, Boxed) :-
    term_string(Term, Text, [variable_names(Names)]),
    maplist([Name=box(Name)]>>true, Names),
    ( catch(term_string(Other, Boxed), _, fail), Other =@= Term -> writeln(same) ; writeln(Boxed) ).
"""


def random_term(random, depth):
    if not depth or random.random() < 0.2:
        return random.choice(LEAVES if random.random() < 0.75 else LEAVES[:6])
    first, *rest = random.choice(FORMS).split("@")
    return first + "".join(random_term(random, depth - 1) + piece for piece in rest)


def string(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def ask(write, name, rows):
    facts = "".join(f"case({name}({', '.join(map(string, row))})).\n" for row in rows)
    program = write(f"{name}.pl", f":- encoding(utf8).\n{DESCRIBE}\n{facts}")
    return swipl(program, goal="forall(case(Goal), Goal)")


@pytest.fixture
def written(write):
    """Terms as Prolog writes them, each with the list of its variables."""
    random = Random(0)
    texts = [f"f({leaf},X)" for leaf in LEAVES] + [random_term(random, 3) for _ in range(1500)]
    lines = ask(write, "describe", [[text] for text in texts])
    assert len(lines) == 2 * len(texts)
    return list(zip(lines[::2], lines[1::2], strict=True))


def test_a_term_is_written_as_it_was_read(written):
    assert [text for text, _ in written if read_term(text).text != text] == []


def test_the_variables_are_those_that_prolog_finds(written):
    def listed(text):
        return f"[{','.join(variable.text for variable in read_term(text).variables)}]"

    assert [(text, listed(text)) for text, found in written if listed(text) != found] == []


def test_substitution_is_what_prolog_does_by_binding(written, write):
    def boxed(text):
        term = read_term(text)
        return term.substitute({v: read_term(f"box('{v}')") for v in term.variables}).text

    assert set(ask(write, "boxed", [[text, boxed(text)] for text, _ in written])) == {"same"}


@pytest.mark.parametrize(
    ("one", "other", "unified"),
    [
        ("move(X,b)", "move(a,Y)", "move(a,b)"),
        ("f(X,Y,Y)", "f(Y,Z,-1)", "f(-1,-1,-1)"),
        ("f(X,[a,X])", "f('b,c',[Y,Z])", "f('b,c',[a,'b,c'])"),
        ("f(X)", "f(a-1)", "f(a-1)"),
        ("f(X,X)", "f(a,b)", None),
        ("f(X)", "g(a)", None),
        ("f(X)", "f(a,b)", None),
        ("f('X')", "f(a)", None),
        ("f(1)", "f(1.0)", None),
    ],
)
def test_unification(one, other, unified):
    bindings = unify(read_term(one), read_term(other), {})
    assert (None if bindings is None else resolve(read_term(one), bindings).text) == unified


def test_a_substitution_is_simultaneous_and_leaves_quoted_text_alone():
    x, y = Variable("X"), Variable("Y")
    assert read_term("f(X,Y,'X',X1,aX)").substitute({x: y, y: x}).text == "f(Y,X,'X',X1,aX)"


ALARM, BEST, FIRST = (2 * feature for feature in range(3))


@pytest.fixture
def gate():
    """One of four actions is worth 1000, but only in the tenth of states that have an alarm.

    Hearing the alarm costs 1. Being told the best action costs 50, once for all the actions. A
    free test picks out the first action, which is the best no more often than any other.
    """
    prices = {"alarm(State)": 1.0, "best(State,Action)": 50.0, "first(State,Action)": 0.0}
    features = [Candidate((Literal(read_term(g), read_term(g), c),)) for g, c in prices.items()]
    bill = Line.of([[Call(0, 1.0, ())]] * 4), Line.of([[Call(1, 50.0, ())]] * 4)
    states = list(product([False, True], range(4)))
    probes = [
        Probe(4, np.array([0b1111 * alarm, 1 << best, 0b0001, 0b1111]).tobytes(), bill)
        for alarm, best in states
    ]
    answers, observations = pack(probes, Columns([0, 1, 2], [3, 3, 3], [0, 1, FREE]))
    values = np.array([1000.0 * alarm * np.eye(4)[best] for alarm, best in states])
    weights = np.array([(0.1 if alarm else 0.9) / 4 for alarm, _ in states])
    return Table(features, answers, observations, np.arange(8), values, weights, np.zeros(8), 8)


@pytest.mark.parametrize(
    ("config", "best", "value"),
    [
        (Config(cost=0), ((BEST,),), 100),
        (Config(cost=1), ((ALARM, BEST),), 100 - 1 - 0.1 * 50),
        (Config(cost=10), ((ALARM, BEST),), 100 - 10 * 6),
        (Config(cost=13), (), 25),
        (Config(cost=1, budget=50), ((BEST,),), 100 - 50),
        (Config(cost=1, budget=49), (), 25),
    ],
)
def test_the_fit_finds_the_best_list_for_a_table(gate, config, best, value):
    rules = fit(gate, config)[-1]
    assert rules == best
    assert Objective(gate, config).value(rules) == pytest.approx(value)


def test_the_fit_puts_the_cheap_test_first_and_drops_a_useless_rule(gate):
    assert fit(gate, Config(cost=1), start=((BEST, ALARM), (FIRST,)))[-1] == ((ALARM, BEST),)
