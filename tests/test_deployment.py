"""A protocol as SQL and as an editable file decides as `predict` does."""

import csv
import io
import sqlite3
from contextlib import closing
from random import Random

import duckdb
import pytest
from conftest import ROOT, swipl

import csrl
from csrl.common.errors import CsrlError
from csrl.domains.table.relays import Relay
from csrl.domains.table.running import write_relay, write_rule
from csrl.domains.table.tests import Addend, negated, plain_tests
from csrl.domains.table.tests import Test as ColumnTest
from csrl.export.python import as_module
from csrl.logic.values import quote
from csrl.policies.model import Training
from csrl.policies.rules import RuleList

NAMES = ['dose "mg"', "it's; --", "größe", "select", "answer", "guess"]
KINDS = ["o'neil", 'a "b"', "x); DROP TABLE cases; --", "Ünï", "back\\slash", "%_"]
CLASSES = ["it's", 'no "way"', "ß"]
TYPES = ["DOUBLE PRECISION", "TEXT", "DATE", "INTEGER", "DOUBLE PRECISION", "TEXT"]


def random_case(chance):
    day = f"2021-0{chance.randint(1, 9)}-1{chance.randint(0, 9)}"
    cells = [round(chance.uniform(-9, 9), 1), chance.choice(KINDS), day, chance.randint(0, 1)]
    cells += [chance.randint(1, 9) * 0.1, chance.choice([*CLASSES, "unsure"])]
    return [None if chance.random() < 0.15 else cell for cell in cells]


def random_protocol(seed, folder):
    """A model with random rules, the file of its cases, and their cells."""
    chance, path = Random(seed), folder / "cases.csv"
    rows = [random_case(chance) for _ in range(120)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([[*NAMES, "y"], *([*r, chance.choice(CLASSES)] for r in rows)])
    with (folder / "prices.csv").open("w", newline="", encoding="utf-8") as stream:
        priced = (
            [n, chance.choice([0, 0.1, 0.2, 3]), chance.choice(["", "fee"])] for n in NAMES[1:]
        )
        first = [["name", "price", "needs"], ["fee", 1.5, ""], [NAMES[0], 0.7, "fee"]]
        csv.writer(stream).writerows([*first, *priced])
    domain = csrl.Domain(path, target="y", prices=folder / "prices.csv", penalty=9)
    schema, tests = domain.schema, list(plain_tests(domain.schema, domain.cases.values))
    score = Addend(0, None, -0.7), Addend(1, 2, 3.0), Addend(4, None, 11.0)
    tests += [ColumnTest(score, cut) for cut in range(12)]

    def conditions():
        literals = (each.literal(schema) for each in chance.sample(tests, chance.randint(1, 3)))
        return [negated(each, schema) if chance.random() < 0.4 else each for each in literals]

    rules = [write_rule(chance.choice(CLASSES), conditions()) for _ in range(chance.randint(0, 5))]
    rules += [write_relay(Relay.of(schema, 5).literal(schema), conditions())] * (seed % 3 == 1)
    policy = RuleList([*rules, write_rule(CLASSES[0], [])], chance.choice([None, None, 2.5, 5.0]))
    model = csrl.Model(cost=1.0, origin=domain.origin, policy=policy, training=Training("hand"))
    return model, path, rows


def in_database(connection, sql, rows, types, mark="?"):
    names = ('"' + name.replace('"', '""') + '"' for name in NAMES)
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, types, strict=True))
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE cases ({columns})")
        cursor.executemany(f"INSERT INTO cases VALUES ({', '.join([mark] * len(NAMES))})", rows)
        return [(answer, round(price, 9)) for answer, price in cursor.execute(sql).fetchall()]


def predicted(cli, model, path):
    rows = csv.DictReader(io.StringIO(cli("predict", model, path).stdout))
    return [(row["answer"], round(float(row["price"]), 9)) for row in rows]


@pytest.mark.parametrize("seed", range(8))
def test_every_form_agrees_on_every_row(tmp_path, write, cli, seed):
    model, path, rows = random_protocol(seed, tmp_path)
    model.save(tmp_path / "m.json")
    expected, sql = predicted(cli, "m.json", path), csrl.show(model, "sql")
    as_text = [["" if cell is None else str(cell) for cell in row] for row in rows]
    for connect in (sqlite3.connect, duckdb.connect):
        assert in_database(connect(":memory:"), sql, rows, TYPES) == expected
        assert in_database(connect(":memory:"), sql, as_text, ["TEXT"] * len(NAMES)) == expected
    decided = (as_module(model).decide(dict(zip(NAMES, row, strict=True))) for row in rows)
    assert [(answer, round(price, 9)) for answer, price in decided] == expected
    export = write("m.pl", csrl.show(model, "prolog"))
    assert predicted(cli, export, path) == expected
    pairs = (zip(map(quote, NAMES), map(quote, row), strict=True) for row in as_text)
    cases = write("rows.pl", "".join(f"row([{','.join(map('='.join, p))}]).\n" for p in pairs))
    printed = swipl(export, cases, goal="forall((row(R), policy(R, A)), writeln(A))")
    assert printed == [answer for answer, _ in expected]


@pytest.fixture(scope="module")
def clinic():
    path, prices = ROOT / "examples/clinic.csv", ROOT / "examples/prices.csv"
    domain = csrl.Domain(path, target="pneumonia", prices=prices, penalty=500)
    crp = ColumnTest((Addend(domain.schema.places["crp"]),), 50).literal(domain.schema)
    policy = RuleList([write_rule("yes", [crp]), write_rule("no", [])])
    return csrl.Model(cost=1.0, origin=domain.origin, policy=policy, training=Training("hand"))


RULE = "    above(State,'crp',50.0)."


def test_an_edit_takes_effect_in_every_command(clinic, write, cli):
    edited = "    above(State, crp, 70),\n    \\+ equals(State, xray, clear)."
    export = write("p.pl", csrl.show(clinic, "prolog").replace(RULE, edited).replace("\n", "\r\n"))
    assert "CRP > 70" in (shown := cli("show", export).stdout) and "X-ray is not clear" in shown
    assert "Next test: xray" in cli("ask", export, "crp=71").stdout
    new = write("new.csv", "crp,xray,pneumonia\n60,shadow,no\n80,shadow,yes\n80,clear,no\n")
    assert [answer for answer, _ in predicted(cli, export, new)] == ["no", "yes", "no"]
    assert "100.0% right" in cli("evaluate", export, "--domain", new).stdout
    assert swipl(export, goal="policy([crp=80, xray=shadow], A), write(A)") == ["yes"]


@pytest.mark.parametrize(
    ("slip", "offset", "message"),
    [
        ("    above(State, cpr, 50).", 0, "no priced column cpr. Did you mean crp"),
        ("    above(State, crp, '5,5').", 0, "is not a number"),
        ("    above(State, crp, 5,5).", 0, "write above"),
        ("    abvoe(State, crp, 50).", 0, "Did you mean above"),
        ("    above(State, Crp, 50).", 0, "with names in quotes"),
        ("    above(State, xray, 50).", 0, "xray holds categories"),
        (f"{RULE[:-1]},\n    equals(State, xray, dark).", 1, "dark is no category of xray"),
        (f"{RULE}\n    above(State, age, 9).", 1, "is no rule. Is there a full stop"),
        ("    above(State, crp 50).", 0, "syntax error"),
        (f"{RULE[:-1]} ; true.", -1, "is no condition"),
        ("    shell('touch written').", 0, "is no condition"),
        (f"{RULE}\nprotocol_rule(State, 'yes').", 1, "would never be tried"),
        (f"{RULE}\nprotocol_rule(State, maybe) :- above(State, age, 9).", 1, "answer is one of"),
    ],
)
def test_a_slip_gets_its_line(clinic, write, slip, offset, message):
    text = csrl.show(clinic, "prolog")
    line = text.splitlines().index(RULE) + 1 + offset
    with pytest.raises(CsrlError, match=f"p.pl:{line}: .*{message}"):
        csrl.Model.load(write("p.pl", text.replace(RULE, slip)))


def test_the_cut_of_a_users_own_test_can_be_edited(write, cli):
    tests = write(
        "ratio.pl",
        "test(twice(+state, -number), [cost(2), uses([x])]).\n"
        "twice(S, N) :- value(S, x, X), N is 2 * X.\n",
    )
    rows = "".join(f"{x / 4},{int(x > 20)}\n" for x in range(40))
    domain = csrl.Domain(write("t.csv", "x,y\n" + rows), [tests], target="y")
    offered = next(each.test for each, _ in domain.user.offers(domain.cases.filled))
    policy = RuleList([write_rule("1", [offered]), write_rule("0", [])], 9.0)
    model = csrl.Model(cost=1.0, origin=domain.origin, policy=policy, training=Training("hand"))
    text, cut = csrl.show(model, "prolog"), offered.goal.text.rpartition(">")[2]
    export = write("p.pl", text.replace(f">{cut}.", "> 7)."))
    said = [cli("ask", export, f"x={x}", "--tests", tests).stdout for x in (3.5, 3.75)]
    assert [each.split()[1] for each in said] == ["0", "1"] and "for 2.00" in said[0]
    assert swipl(tests, export, goal="policy([x=3.75], A), write(A)") == ["1"]
    with pytest.raises(CsrlError, match="SQL cannot run your own test"):
        csrl.show(model, "sql")


def test_sql_gives_null_for_what_it_cannot_read_and_carries_a_key(clinic):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE cases (who, crp)")
        database.executemany("INSERT INTO cases VALUES (?, ?)", [("a", "60"), ("b", "<5")])
        found = database.execute(csrl.show(clinic, "sql", id="who")).fetchall()
        assert [row[:2] for row in found] == [("a", "yes"), ("b", None)]
        database.execute("ALTER TABLE cases RENAME crp TO other")
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(csrl.show(clinic, "sql"))
