"""Tables: reading them, learning a protocol, and using it."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import COMMAND, ROOT, swipl
from sklearn.utils.estimator_checks import estimator_checks_generator

import csrl
from csrl.cli import main
from csrl.domains.table import sheet
from csrl.domains.table.evaluation import estimate
from csrl.domains.table.running import Protocol, write_rule
from csrl.domains.table.tests import Addend, negated, plain_tests
from csrl.domains.table.tests import Test as ColumnTest
from csrl.experiments.tables import make_cases
from csrl.learners.direct.config import Config
from csrl.learners.tables.fitting import fit_protocol
from csrl.policies.rules import RuleList

CLINIC, PRICES = ROOT / "examples/clinic.csv", ROOT / "examples/prices.csv"
TERMS = {"target": "pneumonia", "prices": PRICES, "penalty": 500}
SMALL = "dose,kind,ill\n1.5,a,no\n,b,yes\n1200,a,no\n"


pytestmark = pytest.mark.usefixtures("fewer_rows")


@pytest.fixture(scope="module")
def clinic():
    return csrl.Domain(CLINIC, **TERMS)


@pytest.fixture(scope="module")
def model(clinic):
    return csrl.train(clinic)


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    """The command line in this process, beside protocol.json."""
    monkeypatch.chdir(tmp_path)
    model.save("protocol.json")

    def invoke(*arguments, status=0):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stderr if status else done.stdout

    return invoke


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "\ufeffdose;kind;ill\r\n1,5;a;no\r\nNA;b;yes\r\n1200;a;no\r\n",
        "Ward 3, March, all, of, them\n\n Dose , kind ,ILL\n1.5, a ,no\n,,\n?,b,yes\n1.2e3,A,No\n",
        'dose,kind,ill,\n"1,5",a,no,\nn/a,b,yes,\n1200,a,no,\n',
        "dose\tkind\till\n1.5\ta\tno\n\tb\tyes\n1200\ta\tno",
    ],
)
def test_files_are_read_as_people_save_them(write, text):
    cases = csrl.Domain(write("t.csv", text), target="ill").cases
    np.testing.assert_equal(cases.values, [[1.5, 0], [np.nan, 1], [1200, 0]])
    assert (cases.schema.classes, cases.truth.tolist()) == (("no", "yes"), [0, 1, 0])


@pytest.mark.parametrize(
    ("table", "prices", "message"),
    [
        (SMALL + "high,a,no\n", "dose,1,", r"t.csv, line 5, column dose: 'high' is not a number"),
        (SMALL.replace("1200", '"1,200"'), "dose,1,", r"line 4, column dose: '1,200'"),
        ("dose;ill\n1,5;no\n2,5;no\n1.200;yes\n", "dose,1,", r"line 4, column dose: '1.200'"),
        ("dose,ill\n5%,no\n7%,yes\n", "dose,1,", r"line 2, column dose: '5%'"),
        (SMALL + "2,5,a,no\n", "dose,1,", r"line 5: .* this row has 4"),
        ("dose,Dose,dose,ill\n1,2,3,a\n1,2,3,b\n", "dose,1,", "columns 1 and 3"),
        (SMALL, "doze,1,", r"p.csv, line 2: doze is no column .* Did you mean dose\?"),
        (SMALL, "draw,2,\ndose,1,drow", r"line 2: draw is no column .* Did you mean drow\?"),
        (SMALL, "dose,1,draw", r"p.csv, line 2, column needs: draw is not a fee"),
        (SMALL, "dose,1,\nDOSE,2,", r"line 3: DOSE has a price already"),
        (SMALL, "dose,-1,", r"line 2, column price"),
        (SMALL, "ill,1,", "ill is the target"),
    ],
)
def test_a_fault_is_named_with_its_place(write, table, prices, message):
    listed = write("p.csv", f"name,price,needs\n{prices}\n")
    with pytest.raises(csrl.CsrlError, match=message):
        csrl.Domain(write("t.csv", table), target="ill", prices=listed, penalty=1).check()


def test_a_misspelt_category_is_named(write, caplog):
    csrl.Domain(write("t.csv", "x,y\n" + "wet,a\ndry,b\n" * 5 + "wet.,a"), target="y").check()
    assert "line 12, column x: no other case has 'wet.'. Did you mean wet?" in caplog.text


def test_a_table_past_the_limit_is_refused(write):
    with pytest.raises(csrl.CsrlError, match="limit of 500,000 rows"):
        sheet.read_sheet(write("t.csv", "a,b\n" * 501_000), ["a"])


@pytest.mark.parametrize("seed", range(25))
def test_many_cases_at_once_choose_and_pay_as_the_interpreter_does(clinic, seed):
    random, cases, schema = np.random.default_rng(seed), clinic.cases, clinic.schema
    score = ColumnTest((Addend(4, None, 2.0), Addend(2, 1, -5.0), Addend(3, None, 0.1)), 20)
    tests = [test.literal(schema) for test in [*plain_tests(schema, cases.values), *[score] * 9]]
    tests += [negated(test, schema) for test in tests]
    bodies = [[tests[i] for i in random.integers(len(tests), size=n)] for n in (3, 2, 3, 1, 0)]
    rules = [write_rule(schema.answers[random.integers(2)], body) for body in bodies]
    protocol = Protocol(RuleList(rules, [None, 0, 10, 13, 62][seed % 5]), schema)
    some = cases.take(random.integers(len(cases), size=20))
    found = protocol.run(some)
    for row in range(len(some)):
        advice, _ = protocol.advise(some.take([row]), range(len(schema.columns)))
        assert advice.answer == schema.answers[found.answers[row]]
        assert advice.spent == pytest.approx(found.prices[row])
        turns = {key: each[row] for key, each in found.bought.items() if key in schema.places}
        assert advice.tests == sorted(filter(turns.get, turns), key=turns.get)


def test_the_estimate_is_of_held_out_cases(write, model):
    seen = model.training.estimate
    assert seen.cost_per_case == pytest.approx(seen.tests + seen.mistakes)
    assert seen.cost_per_case + seen.margin < seen.constant_cost / 2
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(60, 8))).assign(y=random.integers(2, size=60))
    domain = csrl.Domain(write("noise.csv", noise.to_csv(index=False)), target="y")
    fooled = csrl.train(domain)
    assert csrl.evaluate(domain, fooled).success_rate > fooled.training.estimate.accuracy + 0.1


def test_an_interval_has_width_even_with_no_mistake(clinic):
    seen = estimate(clinic.cases, clinic.cases.truth, np.zeros(300), 1.0)
    assert seen.cost_per_case == 0 and seen.margin > 500 / 300


@pytest.mark.parametrize("rows", [300, 4000])
def test_a_blank_goes_with_most_cases_whatever_its_own_outcome(rows):
    random = np.random.default_rng(0)
    values, blank = random.random((rows, 1)), random.random(rows) < 0.15
    truth = blank | (values[:, 0] > 0.75)
    values[blank] = np.nan
    cases = make_cases(values, truth + 0, [1], 100.0).for_training()
    answers = Protocol(fit_protocol(cases, Config(1.0)), cases.schema).run(cases).answers
    assert (answers[~blank] == truth[~blank]).mean() > 0.9
    assert not answers[blank].any()


def test_a_budget_caps_every_bill(clinic, model):
    assert clinic.protocol(model.policy).run(clinic.cases).prices.max() > 13
    policy = fit_protocol(clinic.cases, Config(1.0, budget=13.0))
    assert 0 < clinic.protocol(policy).run(clinic.cases).prices.max() <= 13


def test_more_classes_than_one_word_of_bits():
    truth = np.array([*range(70), *[65] * 100, *[3] * 100])
    cases = make_cases((truth[:, None] == 65) + 0.0, truth, [1], 100.0).for_training()
    answers = Protocol(fit_protocol(cases, Config(1.0)), cases.schema).run(cases).answers
    assert (answers[70:] == truth[70:]).all()


def test_an_answer_that_is_no_class(write):
    lines = "truth,answer,penalty\nyes,no,900\nno,yes,900\nyes,refer,40\n"
    with pytest.raises(csrl.CsrlError, match="answer refer when the truth is no"):
        csrl.Domain(CLINIC, **TERMS | {"penalty": write("w.csv", lines)}).check()
    cases = csrl.Domain(CLINIC, **TERMS | {"penalty": write("w.csv", lines + "no,refer,40")}).cases
    answers = Protocol(fit_protocol(cases, Config(1.0)), cases.schema).run(cases).answers
    assert "refer" in {cases.schema.answers[each] for each in answers}


def test_evaluate_predict_and_ask_agree(run, write):
    cases, said = rows_of(CLINIC.read_text()), rows_of(run("predict", "protocol.json", CLINIC))
    figures = json.loads(run("evaluate", "protocol.json", "--domain", CLINIC, "--json"))
    pairs = [(case["pneumonia"], row["answer"]) for case, row in zip(cases, said, strict=True)]
    assert figures["confusion"]["yes"]["no"] == pairs.count(("yes", "no"))
    assert figures["sensitivity"] == pairs.count(("yes", "yes")) / sum(t == "yes" for t, _ in pairs)
    assert figures["tests"] == pytest.approx(np.mean([float(row["price"]) for row in said]))
    assert figures["training_rows"]
    fewer = write("fewer.csv", "\n".join(CLINIC.read_text().splitlines()[:50]))
    assert "training rows" not in run("evaluate", "protocol.json", "--domain", fewer)
    case, row = next((c, r) for c, r in zip(cases, said, strict=True) if r["missing"])
    given, bill = [], 0.0
    while name := (advice := json.loads(run("ask", "protocol.json", *given, "--json")))["next"]:
        given, bill = [*given, f"{name}={case[name]}"], bill + advice["price"]
    told = advice["answer"], ";".join(advice["tests"]), f"{bill:g}", ";".join(advice["missing"])
    assert told == tuple(row.values())


def test_ask_goes_on_asking_on_a_terminal_and_needs_no_prolog(run, model):
    case = rows_of(CLINIC.read_text())[0]
    row = rows_of(run("predict", "protocol.json", CLINIC))[0]
    keyboard, terminal = pty.openpty()
    typed = ["oops", *(case[name] or "?" for name in row["tests"].split(";"))]
    os.write(keyboard, "\n".join([*typed, ""]).encode())
    command, bare = [*COMMAND, "ask", "protocol.json"], {**os.environ, "PATH": ""}
    done = subprocess.run(command, stdin=terminal, env=bare, capture_output=True, timeout=60)
    os.close(keyboard), os.close(terminal)
    assert b"oops" in done.stderr and f"Answer: {row['answer']}".encode() in done.stdout


def test_a_category_that_training_never_saw_is_named_and_blank(clinic, model, caplog):
    case, _ = clinic.typed_case({"COUGH": "barking"})
    assert np.isnan(case.values).all() and "'barking'" in caplog.text


def test_awkward_text_stays_text_everywhere(run, write):
    name, good, bad = "<b>it's \\ 血</b>", "=1+1", "</text>'), halt. %"
    rows = [[name, "still", "empty", "y"], *[["<i>", 1, "", good], ["Ü'", 1, "", bad]] * 15]
    write("t.csv", pd.DataFrame(rows).to_csv(index=False, header=False))
    run("train", "t.csv", "--target", "y", "-o", "m.json")
    assert [r["answer"] for r in rows_of(run("predict", "m.json", "t.csv"))[:2]] == ["'=1+1", bad]
    drawn = ElementTree.fromstring(run("show", "m.json", "--format", "svg"))
    assert name in "".join(drawn.itertext()) and bad in "".join(drawn.itertext())
    assert "<b>" not in run("show", "m.json", "--format", "html")
    run("show", "m.json", "--format", "prolog", "-o", "m.pl")
    goal = "typical(C, _), policy([C='<i>'], A), !, writeln(A)"
    assert swipl("m.pl", goal=goal) == [good]


def test_the_prolog_export_gives_the_same_answers(run):
    run("show", "protocol.json", "--format", "prolog", "-o", "p.pl")
    cases = [",".join(f"{k}={v}" for k, v in c.items() if v) for c in rows_of(CLINIC.read_text())]
    goal = f"forall(member(C, [[{'],['.join(cases)}]]), (once(policy(C, A)), writeln(A)))"
    said = rows_of(run("predict", "protocol.json", CLINIC))
    assert swipl("p.pl", goal=goal) == [row["answer"] for row in said]


def test_a_model_holds_no_names_of_people(write):
    rows = "".join(f"person {i}x,{i % 2},{i % 2}\n" for i in range(40))
    domain = csrl.Domain(write("t.csv", "who,x,y\n" + rows), target="y")
    assert "person" not in csrl.train(domain).to_json()


def test_a_prolog_test_over_two_columns(run, write):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(np.exp(random.normal(0, 2, (150, 2))), columns=["a", "B"])
    write("t.csv", frame.assign(y=frame.a / frame.B > 2).to_csv(index=False))
    write("p.csv", "name,price,needs\nfee,2,\na,1,fee\nB,1,fee\n")
    ratio = "ratio(S, R) :- value(S, a, A), value(S, 'B', B), R is A / B.\n"
    write("mine.pl", ratio + "test(ratio(+state, -number), [uses([a, 'B']), cost(0.5)]).")
    terms = ["--target", "y", "--prices", "p.csv", "--penalty", 300]
    run("train", "t.csv", *terms, "--tests", "mine.pl", "-o", "m.json")
    assert "1. True if ratio > 2 " in run("show", "m.json")
    assert "--tests mine.pl" in run("ask", "m.json", status=1)
    advice = json.loads(run("ask", "m.json", "a=90", "b=9", "--tests", "mine.pl", "--json"))
    assert (advice["answer"], advice["spent"]) == ("True", 4.5)
    write("cheat.pl", ratio + "test(ratio(+state, -number), [uses([a])]).")
    assert "uses(" in run("check", "t.csv", *terms, "--tests", "cheat.pl", status=1)


def test_the_other_commands_work_or_refuse_in_a_line(run, write):
    state = ",".join(f"{k}={v}" for k, v in list(rows_of(CLINIC.read_text())[0].items())[:-1])
    answer = rows_of(run("predict", "protocol.json", CLINIC))[0]["answer"]
    assert f"Choice: {answer}" in run("explain", "protocol.json", state)
    assert "cough is wet" in run("query", CLINIC, "--target", "pneumonia", "cough=wet")
    revise = ["revise", "protocol.json", "--domain", CLINIC, "-o", "r.json", "--json"]
    assert json.loads(run(*revise, "--cost", 1000))["after"]["units"] == 0
    train = ["train", CLINIC, "-o", "x.json", "--learner"]
    for arguments, cure in [
        (["play", "protocol.json"], "ask"),
        (["evaluate", "protocol.json"], "--domain"),
        (["evaluate", "protocol.json", "--domain", CLINIC, "--set", "penalty=3"], "train a new"),
        (["predict", "protocol.json", write("t.csv", SMALL)], "has no column"),
        (["predict", "protocol.json", CLINIC, "-o", "protocol.json"], "overwrite"),
        ([*train, "direct"], "--target"),
        ([*train, "tg", "--target", "pneumonia"], "--learner direct"),
    ]:
        message = run(*arguments, status=1)
        assert cure in message and message.count("\n") == 1


def test_an_experiment_reports_the_cross_validated_cost(write):
    write("lab/t.csv", "x,y\n" + "0,a\n1,b\n" * 10)
    write("lab/p.csv", "name,price\nx,2\n")
    text = 'domain = "t.csv"\n[set]\ntarget = "y"\nprices = "p.csv"\npenalty = 50'
    sweep = write("lab/sweep.toml", text)
    assert [row["net_return"] for row in csrl.run(sweep, sweep.parent / "out", jobs=1).rows] == [-2]


def test_a_missing_extra_is_named():
    program = "import sys, csrl; sys.modules['sklearn'] = None; csrl.CostSensitiveClassifier"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.endswith("pip install 'csrl[tables]'\n")


def test_the_classifier_takes_a_data_frame_as_the_command_takes_its_file(clinic, model):
    frame = pd.read_csv(CLINIC).convert_dtypes()
    cases, truth = frame.drop(columns="pneumonia"), frame.pneumonia
    fitted = csrl.CostSensitiveClassifier(prices=PRICES, penalty=500).fit(cases, truth)
    assert fitted.model_.policy == model.policy
    assert fitted.score(cases, truth) == csrl.evaluate(clinic, model).success_rate
    assert fitted.predict_price(cases).mean() == csrl.evaluate(clinic, model).units_per_decision
    with pytest.raises(ValueError, match="Did you mean crp") as caught:
        csrl.CostSensitiveClassifier(prices={"crpp": 1}).fit(cases, truth)
    assert isinstance(caught.value, csrl.CsrlError)


def test_the_estimator_checks_of_scikit_learn():
    for estimator, check in estimator_checks_generator(csrl.CostSensitiveClassifier()):
        if "array_api" not in str(check):  # which skips itself without an optional library
            check(estimator)
