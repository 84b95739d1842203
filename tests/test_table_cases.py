"""A table is read as it was meant, and its protocol decides as it is shown, everywhere."""

import csv
import io
import re
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import swipl

import csrl
from csrl.cli import main
from csrl.domains.table.running import Protocol, write_rule
from csrl.domains.table.tests import Addend, negated, plain_tests
from csrl.domains.table.tests import Test as ColumnTest
from csrl.learners.direct.config import Config
from csrl.learners.tables import config
from csrl.learners.tables.fitting import fit_protocol
from csrl.logic.values import term_text
from csrl.policies.model import Training
from csrl.policies.rules import RuleList
from csrl.views.formats import FORMATS


@pytest.fixture(autouse=True)
def quickly_in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MADE_UP_ROWS": 600, "SCORED_ROWS": 600, "TREES": 10}.items():
        monkeypatch.setattr(config, name, value)


def table(delimiter=",", terms=None, **columns):
    """The last column is the target."""
    pd.DataFrame(columns).to_csv("t.csv", sep=delimiter, index=False)
    return csrl.Domain("t.csv", target=list(columns)[-1], **terms or {})


def written(domain, *rules, budget=None):
    """A model of these (answer, conditions), saved as m.json. The first class is its default."""
    schema = domain.schema
    listed = [write_rule(*rule) for rule in [*rules, (schema.classes[0], [])]]
    policy = RuleList(listed, budget)
    training = Training("hand", flows=domain.protocol(policy).run(domain.cases).flows)
    model = csrl.Model(cost=1.0, origin=domain.origin, policy=policy, training=training)
    model.save("m.json")
    return model


def fitted(domain):
    """The answers of one fit, which takes a sixth of the time of training."""
    cases = domain.cases
    policy = fit_protocol(cases, Config(1.0, max_rules=500))
    return [cases.schema.answers[i] for i in Protocol(policy, cases.schema).run(cases).answers]


def above(domain, cut, place=0):
    return ColumnTest((Addend(place),), cut).literal(domain.schema)


def equals(domain, category, place=0):
    code = domain.schema.columns[place].categories.index(category)
    return ColumnTest((Addend(place, code),)).literal(domain.schema)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def predicted(text):
    Path("new.csv").write_text(text, "utf-8")
    done = run("predict", "m.json", "new.csv")
    return (
        done.stderr if done.exit_code else [r[0] for r in csv.reader(io.StringIO(done.stdout))][1:]
    )


def by_python(model):
    exec(csrl.show(model, "python"), names := {"__name__": "protocol"})
    return SimpleNamespace(**names)


def by_prolog(model, rows, *files):
    cases = "".join(f"case({term_text(row)}).\n" for row in rows)
    Path("m.pl").write_text(csrl.show(model, "prolog") + cases, "utf-8")
    goal = "forall(case(C), (catch(policy(C, A), error(_, _), A = refused), writeln(A)))"
    return swipl(*files, "m.pl", goal=goal)


@pytest.fixture
def crp():
    domain = table(crp=[5, 20, 60, 90], age=[30, 40, 50, 60], sick=["no", "no", "yes", "yes"])
    return written(domain, ("yes", [above(domain, 50.0)]))


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("crp,age\n90,30\n,\n5,40\n95,50\n", "yes no no yes"),
        ("crp,age\n90,30\n\n95,50\n,\n\n\n", "yes yes no"),
        ('crp\n90\n\n95\n""\n\n', "yes no yes no"),
        ('crp,note\n90,"two\nlines" \n,\n', "yes no"),
    ],
)
def test_a_row_of_blanks_is_a_case(crp, text, answers):
    assert predicted(text) == answers.split()


@pytest.mark.parametrize("later", ["ok", '"ok"', 'a 5"'])
def test_an_open_quote_is_an_error_with_its_line(crp, later):
    message = predicted(f'crp,age,note\n90,30,ok\n5,40,"big toe\n95,50,{later}\n3,20,ok\n')
    assert "line 3: a quote is left open" in message


def test_an_unnamed_index_column_is_no_reason_to_take_a_case_for_the_header():
    pd.DataFrame({"crp": [85, 26, 63], "flu": ["flu", "well", "flu"]}).to_csv("t.csv")
    domain = csrl.Domain("t.csv", target="flu")
    assert domain.cases.values.tolist() == [[85], [26], [63]]
    assert domain.case_set.unpriced == ["unnamed column 1"]


def test_genotypes_stay_apart_and_spellings_of_a_word_do_not():
    genes, sick = ["AA", "Aa", "aa"] * 10, ["no", "No", "yes", "NO", "no", "Yes"] * 5
    domain = table(gene=genes, sick=sick)
    assert [answer.lower() for answer in fitted(domain)] == [each.lower() for each in sick]
    written(domain, ("yes", [equals(domain, "aa")]))
    assert "Answer: no" in run("ask", "m.json", "gene=Aa").stdout
    assert "Answer: yes" in run("ask", "m.json", "gene=aa").stdout


def test_genotypes_stay_apart_as_classes_and_in_penalties(write):
    genes = ["AA", "Aa", "aa"]
    rows = [f"{a},{b},{i + 1}\n" for i, a in enumerate(genes) for b in genes if a != b]
    terms = {"penalty": write("w.csv", "truth,answer,penalty\n" + "".join(rows))}
    schema = table(terms=terms, x=[1, 2, 3] * 2, gene=genes * 2).schema
    assert schema.classes == tuple(genes)
    assert schema.penalties == ((0, 1, 1), (2, 0, 2), (3, 3, 0))


@pytest.mark.parametrize(
    ("cells", "numbers", "is_name"),
    [
        (["EU", "AS", "NA"], [1, "NA", 3], True),
        (["Europe", "Asia", "NA"], [1, 2, 3], True),
        (["wet", "dry", "NA"], [1, "NA", 3], False),
        (["yes", "no", "NA"], [1, 2, 3], False),
    ],
)
def test_na_can_be_a_region(cells, numbers, is_name):
    cases = table(region=cells, x=numbers, duty=["no", "no", "yes"]).cases
    assert ("NA" in cases.schema.columns[0].categories) == is_name
    assert np.isnan(cases.values[1, 1]) == (numbers[1] == "NA")


@pytest.mark.parametrize(
    ("delimiter", "cells", "numbers"),
    [
        (";", ["987", "2.235"], [987, 2235]),
        (",", ["987", "2,235"], [987, 2235]),
        (";", ["1.234,5", "2.235"], [1234.5, 2235]),
        (";", ["0.5", "2.235"], [0.5, 2.235]),
        (",", ["1 234", "1,234,567"], [1234, 1234567]),
    ],
)
def test_thousands_marks(delimiter, cells, numbers):
    assert table(delimiter, x=cells, ok=["no", "yes"]).cases.values[:, 0].tolist() == numbers


def test_a_new_file_whose_points_may_be_for_thousands_is_refused(crp):
    assert "line 3, column crp: '2.235' is ambiguous" in predicted("crp;age\n987;1\n2.235;2\n")


def test_a_model_reads_new_numbers_as_it_read_its_own():
    domain = table(";", income=["987", "2.235"], ok=["no", "yes"])
    model = written(domain, ("yes", [above(domain, 1500.0)]))
    assert predicted("income\n2.000\n1.400\n") == ["yes", "no"]
    assert [model.act({"income": each}) for each in ("2.000", 2000.0)] == ["yes", "yes"]
    with pytest.raises(csrl.CsrlError, match="is ambiguous"):
        model.act({"income": 2.235})


@pytest.mark.parametrize("cells", [["987", "2.235"], ["01/02/2021", "03/04/2021"]])
def test_an_ambiguous_column_is_named(cells):
    with pytest.raises(csrl.CsrlError, match=r"column x: .* ambiguous"):
        table(x=cells, y=["no", "yes"]).check()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y"])
def test_a_date_is_cut_and_shown_as_a_date(form):
    days = [date(2021, 1, 1) + timedelta(9 * i) for i in range(40)]
    domain = table(made=[f"{each:{form}}" for each in days], faulty=["no"] * 25 + ["yes"] * 15)
    policy = fit_protocol(domain.cases, Config(1.0))
    answer = domain.schema.answers[domain.protocol(policy).answers[0]]
    model = written(
        domain, (answer, policy.rules[0].body[2:]), ("yes" if answer == "no" else "no", [])
    )
    for view in ("text", "html", "svg", "dot", "python", "prolog"):
        assert re.search(r"made.{1,14}2021-08-\d\d", csrl.show(model, view))
    assert predicted(f'made\n"{date(2021, 2, 11):{form}}"\n2021-11-02\n') == ["no", "yes"]


@pytest.mark.parametrize("classes", [16, 40])
def test_every_class_can_be_answered(classes):
    truth = [f"c{i}" for i in range(classes)] * 4
    assert fitted(table(copy=truth, truth=truth)) == truth


def test_repeated_rows_count_once():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(40, 4)).round(2), columns=list("abcd"))
    noise["y"] = random.integers(2, size=40)
    once, often = (csrl.train(table(**pd.concat([noise] * n))).training.estimate for n in (1, 4))
    assert often.cost_per_case == pytest.approx(once.cost_per_case)
    assert often.margin == pytest.approx(once.margin)


def test_equal_rows_of_a_few_kinds_are_separate_cases():
    domain = table(town=[f"t{i}" for i in range(20)] * 6, y=["no", "yes"] * 60)
    assert len(set(domain.cases.groups)) == 120


SHUFFLED = np.random.default_rng(0).permutation(60).tolist()
PEOPLE = [f"{first} {last}" for first in ("Ann", "Bo") for last in ("Li", "Ng", "Ho", "Oz", "Wu")]


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("n", range(60)),
        ("n", SHUFFLED),
        ("patientID", [7919 * (i % 20) for i in SHUFFLED]),
        ("code", [f"P{i}x" for i in SHUFFLED]),
        ("seen", PEOPLE * 6),
        ("name", [each.lower().replace(" ", "") for each in PEOPLE] * 6),
        ("contact", ["ann@example.org", "bo@example.org", "cy@example.org"] * 20),
    ],
)
def test_an_identifier_is_left_out_and_named(title, cells, caplog):
    schema = table(**{title: cells}, crp=np.arange(60) / 7, y=["no"] * 30 + ["yes"] * 30).schema
    assert list(schema.places) == ["crp"] and f"personal data: {title!r}" in caplog.text


def test_a_measurement_with_distinct_values_is_kept():
    y = ["no", "yes"] * 30
    assert table(income=[900 + 37 * i for i in SHUFFLED], y=y).schema.columns
    assert table(terms={"prices": {"rank": 1}, "penalty": 9}, rank=SHUFFLED, y=y).schema.columns


def test_no_name_is_in_a_model_its_views_or_a_sweep(write, tmp_path):
    names, notes = [f"Quill Pen{i}" for i in range(24)], ["ok"] * 23 + ["rang Quill"]
    table(name=names, note=notes, crp=[5, 80] * 12, hiv=["no", "yes"] * 12)
    csrl.run(write("s.toml", 'domain = "t.csv"\n[set]\ntarget = "hiv"'), tmp_path / "out", jobs=1)
    model = csrl.Model.load(next(tmp_path.glob("out/models/*.json")))
    texts = [csrl.show(model, view) for view in FORMATS]
    texts += [path.read_text() for path in tmp_path.glob("out/**/*.*")]
    assert not any("Quill" in text for text in texts)
    assert model.act({"crp": 80}) == "yes"


def test_a_protocol_that_gains_nothing_says_so():
    table(x=[1] * 20, y=["no", "no", "no", "yes"] * 5)
    said = run("train", "t.csv", "--target", "y", "-o", "m.json").stdout
    assert "no better than always answering no. Try" in said


@pytest.mark.parametrize(
    ("cells", "given"),
    [(["Dry", "Dry", "Wet"], "wet"), ([False, False, True], 1), ([0, 0, 1], True)],
)
def test_the_exports_take_the_spellings_that_ask_takes(cells, given):
    domain = table(x=cells, sick=["no", "no", "yes"])
    model = written(
        domain,
        ("yes", [next(plain_tests(domain.schema, domain.cases.values)).literal(domain.schema)]),
    )
    assert "Answer: yes" in run("ask", "m.json", f"x={given}").stdout
    assert [by_python(model).predict({"x": given})] == by_prolog(model, [{"x": given}]) == ["yes"]


def test_the_prolog_export_takes_no_slip_for_a_blank(crp):
    rows = [{"CRP": 90}, {"crpp": 90}, {"crp": "high"}, {"age": 9}]
    assert by_prolog(crp, rows) == ["yes", "refused", "refused", "no"]


def test_a_users_test_sees_the_same_case_in_the_exports(write):
    odd = write(
        "odd.pl", "test(odd(+state), [uses([x])]).\nodd(S) :- value(S, x, X), X mod 2 =:= 1."
    )
    table(x=[1, 2, 3, 4], y=["yes", "no"] * 2)
    with csrl.Domain("t.csv", [odd], target="y") as domain:
        model = written(domain, ("yes", [domain.user.offers(domain.cases.filled)[0][0].test]))
    rows = [{"x": "3.0"}, {"x": 4.0}, {"x": ""}]
    assert by_prolog(model, rows, odd) == ["yes", "no", "no"]
    tests = {"odd": lambda row: row.get("x") & 1}
    assert [model.act(row, tests=tests) for row in rows] == ["yes", "no", "no"]


TRAINED = {
    "dose": ["0.5", "2", "7.25", "1200"],
    "gene": ["AA", "Aa", "aa", "NA"],
    "cough": ["Dry", "Wet", "very wet", "Übel"],
    "smoker": ["True", "False"] * 2,
    "made": ["2021-01-01", "2021-03-01T12:30:00", "2021-06-01", "2020-02-29"],
    "flag": ["0", "1"] * 2,
}
GIVEN = {
    "dose": [2, 2.0, " 7.250", "1e3", -1, "NA", "?", "", "0.50"],
    "gene": ["aA", " aa", "na", "N/A", "bb"],
    "cough": ["wet", "DRY", "Very  Wet", "übel", "barking", ""],
    "smoker": [1, 0, 1.0, "true", "NO", "y", "maybe"],
    "made": ["2021-03-01 12:30", "2021-03-01T01:00:00.5+02:00", "2021-03-01T00:00Z", "null"],
    "flag": ["true", "False", 1.0, ""],
}


@pytest.mark.parametrize("seed", range(8))
def test_a_random_protocol_decides_alike_in_the_model_and_both_exports(seed, write):
    random = np.random.default_rng(seed)
    prices = "".join(f"{name},0.{i + 1},{'fee' * (i % 2)}\n" for i, name in enumerate(TRAINED))
    terms = {"prices": write("p.csv", f"name,price,needs\nfee,0.2,\n{prices}"), "penalty": 9}
    domain = table(terms=terms, **{k: v * 2 for k, v in TRAINED.items()}, y=list("abcdabdc"))
    schema = domain.schema

    def pick(choices):
        return choices[random.integers(len(choices))]

    score = ColumnTest((Addend(0, None, 0.1), Addend(1, 1, -0.3), Addend(5, None, 0.1)), 0.3)
    tests = [t.literal(schema) for t in [*plain_tests(schema, domain.cases.values), *[score] * 3]]
    tests += [negated(test, schema) for test in tests]
    rules = [(pick("abcd"), [pick(tests) for _ in range(n)]) for n in (3, 2, 2, 2, 1, 1)]
    model = written(domain, *rules, budget=[None, 0.7, 1.2, 1.6][seed % 4])
    rows = [{name: pick(TRAINED[name] + GIVEN[name]) for name in GIVEN} for _ in range(80)]
    answers = predicted(pd.DataFrame(rows, dtype=object).to_csv(index=False))
    assert [model.act(row) for row in rows] == answers
    assert [domain.act(model.policy, row) for row in rows] == answers
    assert by_prolog(model, rows) == answers


@pytest.mark.parametrize("view", ["text", "html", "svg", "dot"])
def test_protocols_that_decide_differently_print_differently(view, write):
    prices = write("p.csv", "name,price,label\na,0,Dose\nb,0,Dose\nc,0,\n")
    cells = ["wet", "not wet"] * 2
    domain = table(
        terms={"prices": prices, "penalty": 1}, a=[1] * 4, b=[1] * 4, c=cells, y=list("nnyy")
    )
    scores = [ColumnTest((Addend(0, None, p), Addend(1)), 5.0) for p in (1.0, 1 + 1e-13)]
    conditions = [
        above(domain, 2.0),
        above(domain, 2 + 1e-13),
        above(domain, 2.0, 1),
        equals(domain, "not wet", 2),
        negated(equals(domain, "wet", 2), domain.schema),
        *(score.literal(domain.schema) for score in scores),
    ]
    printed = {csrl.show(written(domain, ("y", [each])), view) for each in conditions}
    assert len(printed) == len(conditions)
