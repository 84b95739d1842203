"""Tables at work: a required sensitivity, validation by role, typed files and wide tables."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import ROOT
from msgspec import structs
from scipy.stats import binomtest, norm

import csrl
from csrl.common.errors import CsrlError
from csrl.domains.table import typed_files
from csrl.domains.table.evaluation import estimate
from csrl.domains.table.running import Protocol
from csrl.experiments.tables import make_cases
from csrl.learners.direct.config import Config
from csrl.learners.tables.fitting import Fitting, fit_protocol
from csrl.learners.tables.folds import folds

pytestmark = pytest.mark.usefixtures("fewer_rows")


@pytest.fixture
def table(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(path := tmp_path / "cases.csv", index=False)
        return path

    return save


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("asked", [0.7, 0.95])
def test_the_true_sensitivity_is_what_was_asked_for(table, random, asked):
    ill = random.random(3000) < 0.2
    path = table(
        level=(random.normal(size=3000) + 2 * ill).round(2), y=np.where(ill, "ill", "well")
    )
    model = csrl.train(csrl.Domain(path, target="y", prices=1, positive="ill", sensitivity=asked))
    levels = np.linspace(-4, 7, 1101)
    found = np.array([model.act({"level": each}) == "ill" for each in levels])
    assert asked - 0.03 < np.average(found, weights=norm.pdf(levels, 2)) < asked + 0.08
    seen = model.training.estimate
    assert seen.sensitivity_interval[1] > asked and seen.constant_answer == "ill"
    trade = [each.sensitivity for each in seen.tradeoffs]
    assert trade == sorted(trade) and "What sensitivity costs" in csrl.show(model, "html")


def test_the_intervals_are_clopper_and_pearsons():
    truth, answers = (
        np.repeat([1, 1, 0, 0], [18, 2, 5, 25]),
        np.repeat([1, 0, 1, 0], [18, 2, 5, 25]),
    )
    cases = make_cases(np.arange(50.0)[:, None], truth, [1], 1.0)
    cases = replace(cases, schema=structs.replace(cases.schema, positive=1))
    seen = estimate(cases, answers, np.zeros(50), 1.0)
    assert seen.sensitivity_interval == pytest.approx(binomtest(18, 20).proportion_ci())
    assert seen.specificity_interval == pytest.approx(binomtest(25, 30).proportion_ci())


def test_near_copies_of_a_person_are_no_evidence_with_group(table, random):
    person = np.repeat(np.arange(40), 8)
    values = random.normal(size=(40, 4))[person] + random.normal(0, 0.01, (320, 4))
    columns = {f"x{i}": values[:, i].round(3) for i in range(4)}
    path = table(**columns, visitor=person, y=random.permutation(np.arange(40) % 2)[person])
    leaky = csrl.train(csrl.Domain(path, target="y", prices=dict.fromkeys(columns, 0), penalty=1))
    model = csrl.train(csrl.Domain(path, target="y", group="visitor"))
    assert leaky.training.estimate.accuracy > 0.7
    seen = model.training.estimate
    assert seen.accuracy < 0.5 + seen.margin and seen.margin > 0.12  # as wide as for 40 cases
    assert "visitor" not in model.origin.table.places


def test_with_time_only_later_cases_of_other_groups_are_scored(table, random):
    days, groups = random.integers(60, size=200), random.integers(150, size=200)
    when = [date(2021, 1, 1) + timedelta(int(each)) for each in days]
    path = table(x=random.random(200), when=when, site=groups, y=random.integers(2, size=200))
    cases = csrl.Domain(path, target="y", time="when", group="site").cases
    made = folds(cases, 0)
    assert len(made) == 5 and sum(held for _, held in made).max() == 1
    for rest, held in made:
        assert days[rest].max() < days[held].min() and not {*groups[rest]} & {*groups[held]}
    assert list(cases.schema.places) == ["x"]


def test_weights_decide_the_answer_and_the_figures(table, random):
    y = (random.random(400) < 0.3) + 0
    domain = csrl.Domain(table(x=np.zeros(400), w=1 + 9.5 * y, y=y), target="y", weight="w")
    model = csrl.train(domain)
    share = (1 - y).sum() / (1 + 9.5 * y).sum()
    assert model.act({}) == "1" and model.training.estimate.cost_per_case == pytest.approx(share)
    assert csrl.evaluate(domain, model).net_return == pytest.approx(-share)


def test_a_penalty_from_a_column_goes_with_each_case(table, random, write):
    """Fraud is as likely abroad as at home, but only abroad is it worth the review."""
    abroad, fraud = random.random(2000) < 0.5, random.random(2000) < 0.2
    amount = np.where(abroad, 1000, 10) + random.integers(9, size=2000)
    path = table(abroad=abroad, amount=amount, y=np.where(fraud, "fraud", "fair"))
    penalty = write("p.csv", "truth,answer,penalty\nfraud,fair,amount\nfair,fraud,50\n")
    model = csrl.train(domain := csrl.Domain(path, target="y", penalty=penalty))
    assert [model.act({"abroad": each}) for each in (True, False)] == ["fraud", "fair"]
    assert list(model.origin.table.places) == ["abroad"]
    lost = (50 * (abroad & ~fraud) + amount * (~abroad & fraud)).mean()
    assert csrl.evaluate(domain, model).estimate.cost_per_case == pytest.approx(lost)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"weight": "w"}, "line 3, column w: a weight cannot be below 0"),
        ({"group": "g"}, "line 4, column g: the group is blank"),
        ({"time": "kind"}, "line 2, column kind: the time 'a' is not a number"),
        ({"group": "y"}, "y is the target"),
        ({"group": "x", "weight": "x"}, "x has two roles"),
        ({"penalty": "kinf"}, "neither a file nor a column. Did you mean kind"),
        ({"positive": "c"}, "'c' is none of a, b"),
        ({"sensitivity": 0.9}, "name the class to find with --positive"),
        ({"sensitivity": 90, "positive": "a"}, "a share such as 0.9"),
    ],
)
def test_a_bad_role_is_named(write, terms, message):
    path = write("t.csv", "x,w,g,kind,y\n1,1,p,a,a\n2,-1,q,b,b\n3,1,,a,a\n")
    with pytest.raises(CsrlError, match=message):
        csrl.train(csrl.Domain(path, target="y", **terms))


@pytest.fixture
def frame(random):
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(99, size=60), "D")
    level = np.where(random.random(60) < 0.1, np.nan, (random.random(60) + 2).round(3))
    kinds, late = random.choice(["007", "b c", "é"], 60), days > "2021-02-15"
    return pd.DataFrame({"seen": days, "level": level, "kind": kinds, "flag": late, "y": late + 0})


@pytest.mark.parametrize("suffix", ["tsv", "xlsx", "parquet"])
def test_each_format_reads_as_csv_does(tmp_path, frame, suffix):
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_csv(tmp_path / "t.tsv", index=False, sep="\t")
    frame.astype({"level": "float32"}).set_axis(range(5, 125, 2)).to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["made up"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="cases", index=False, startrow=2, startcol=1)
    plain, other = (csrl.Domain(tmp_path / f"t.{s}", target="y").cases for s in ("csv", suffix))
    assert plain.schema == other.schema and plain.schema.columns[0].date
    assert np.array_equal(plain.values, other.values, equal_nan=True)


def test_a_workbook_that_is_unclear_or_broken_is_refused(tmp_path, write, frame, monkeypatch):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("more")):
        for row in (["x", "y"], [1, "a"], [2, "b"]):
            sheet.append(row)
    book.save(tmp_path / "two.xlsx")
    frame.to_parquet(tmp_path / "large.parquet")
    monkeypatch.setattr(typed_files, "MOST_CELLS", 100)
    for path, message in [
        (tmp_path / "two.xlsx", "may be on the sheet 'Sheet' or on 'more'"),
        (write("text.xlsx", "x,y\n"), "cannot read .* as an Excel file"),
        (write("text.parquet", "x,y\n"), "cannot read .* as a Parquet file"),
        (tmp_path / "large.parquet", "over the limit of 100 cells"),
    ]:
        with pytest.raises(CsrlError, match=message):
            csrl.Domain(path, target="y").check()


def test_predict_carries_a_key_as_text(cli, write):
    clinic = ROOT / "examples/clinic.csv"
    cli("train", clinic, "--target", "pneumonia", "--max-rules", 1, "-o", "m.json", "--json")
    new = write("new.csv", "age,Patient\n1,007\n2,=1+1\n")
    printed = cli("predict", "m.json", new, "--id", "patient").stdout
    assert [line.split(",")[0] for line in printed.splitlines()] == ["Patient", "007", "'=1+1"]
    assert "right" in cli("show", "m.json").stdout
    seen = json.loads(cli("evaluate", "m.json", "--domain", clinic, "--json").stdout)
    assert (seen["sensitivity"], seen["specificity"]) == (0, 1)


def test_probabilities_are_the_shares_among_a_rules_cases(random):
    x = random.integers(2, size=(2000, 1))
    y, weights = random.random(2000) < np.where(x[:, 0], 0.9, 0.2), random.random(2000)
    classifier = csrl.CostSensitiveClassifier().fit(x, y, sample_weight=weights)
    shares = [np.average(y[x[:, 0] == v], weights=weights[x[:, 0] == v]) for v in (0, 1)]
    assert classifier.predict_proba([[0], [1]])[:, 1] == pytest.approx(shares, abs=0.002)


def test_many_classes_are_told_apart_by_halving(random):
    bits = random.integers(2, size=(800, 8))
    cases = make_cases(bits + 0.0, bits[:, :4] @ [1, 2, 4, 8], [1] * 8, 100.0).for_training()
    policy = fit_protocol(cases, Config(1.0, max_rules=32))
    run = Protocol(policy, cases.schema).run(cases)
    assert (run.answers == cases.truth).all() and (run.prices == 4).all()


def test_a_wide_table_is_narrowed_to_what_tells_and_a_cheap_stand_in(random):
    values = random.normal(size=(600, 400))
    values[:, 1] = values[:, 0] + random.normal(0, 0.4, 600)
    cases = make_cases(values, (values[:, 0] > 0) + 0, [40] + [1] * 399, 100.0).for_training()
    kept = Fitting(cases, Config(1.0)).schema.places
    assert {"x0", "x1"} <= kept.keys() and len(kept) < 12
