"""Examples with background knowledge, in csrl's form and in Aleph's."""

import csv
import io
import json
import random
import shutil

import numpy as np
import pytest
from conftest import ROOT, swipl

import csrl
from csrl.common.errors import CsrlError
from csrl.learners.tables import config

TRAINS = ROOT / "examples/trains"
MODES = """
test(car(+state, -car)).
test(closed(+car)).
test(load(+car, #(load), -number)).
constant(load, Load) :- member(Load, [coal, oil]).
"""


@pytest.fixture(scope="module", autouse=True)
def fewer_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(config, "MADE_UP_ROWS", 1500)
        patch.setattr(config, "SCORED_ROWS", 1000)
        yield


def trains(count, seed, is_yes):
    """The facts of some trains, and the class of each by `is_yes` of its cars."""
    chance, facts, classes = random.Random(seed), [], {}
    for train in (f"t{seed}_{n}" for n in range(count)):
        cars = [
            (chance.random() < 0.5, chance.choice(["coal", "oil"]), chance.randint(1, 9))
            for _ in range(chance.randint(1, 3))
        ]
        for place, (closed, load, tons) in enumerate(cars):
            car = f"{train}_{place}"
            facts += [f"car({train}, {car}).", f"load({car}, {load}, {tons})."]
            facts += [f"closed({car})."] * closed
        classes[train] = "yes" if is_yes(cars, chance) else "no"
    return "\n".join(sorted(facts)) + "\n", classes


def as_examples(classes):
    return "".join(f"example({name}, {each}).\n" for name, each in classes.items())


CONCEPTS = {
    "a chain": lambda cars, _: any(closed and load == "oil" for closed, load, _ in cars),
    "a negation": lambda cars, _: not any(closed for closed, _, _ in cars),
    "a cut in a chain": lambda cars, _: any(load == "oil" and tons > 4 for _, load, tons in cars),
}


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_concept_is_found_and_holds_of_new_examples(write, cli, concept):
    facts, classes = trains(150, 0, CONCEPTS[concept])
    with csrl.Domain(write("trains.pl", MODES + facts + as_examples(classes))) as domain:
        model = csrl.train(domain)
    assert model.policy.size == 2 and model.training.estimate.accuracy > 0.95
    model.save(write("m.json", ""))
    facts, classes = trains(60, 1, CONCEPTS[concept])
    new = write("new.pl", facts + as_examples(dict.fromkeys(classes, "_")))  # with no modes
    rows = list(csv.DictReader(io.StringIO(cli("predict", "m.json", new).stdout)))
    assert {row["example"]: row["answer"] for row in rows} == classes
    export = write("export.pl", csrl.show(model, "prolog"))
    goal = "forall((example(E, _), policy(E, A)), format('~w~n', [A]))"
    assert swipl(new, export, goal=goal) == list(classes.values())


def test_noise_is_not_learned_and_a_name_is_no_constant(write):
    sizes = []
    for seed in range(3):
        facts, classes = trains(120, seed, lambda _, chance: chance.random() < 0.4)
        named = (
            "test(called(+state, #(name))).\nconstant(name, N) :- example(N, _).\ncalled(N, N).\n"
        )
        text = MODES + named + facts + as_examples(classes)
        with csrl.Domain(write(f"noise{seed}.pl", text)) as domain:
            assert not any("called" in each.name for each in domain.schema.columns)
            sizes.append(csrl.train(domain).policy.size)
    assert sorted(sizes)[:2] == [1, 1]


@pytest.fixture
def aleph(tmp_path):
    return shutil.copytree(TRAINS, tmp_path / "trains") / "trains.b"


def test_alephs_files_are_read_as_they_are(aleph, cli):
    aleph.write_text(":- set(noise, 5).\n" + aleph.read_text())
    done = cli("train", aleph, "-o", "m.json", "--json")
    assert done.stderr.count("noise") == 1
    assert json.loads(done.stdout)["accuracy"] > 0.65
    seen = json.loads(cli("evaluate", "m.json", "--domain", aleph, "--json").stdout)
    assert seen["training_rows"] and set(seen["confusion"]) == {"yes", "no"}


def test_a_head_of_two_arguments(write):
    chance = random.Random(0)
    parent = {child: chance.randrange(child // 2, child) for child in range(1, 60)}
    pairs = {(parent[parent[c]], c) for c in parent if parent[c] in parent}
    others = {(chance.randrange(60), chance.randrange(60)) for _ in range(60)} - pairs
    others |= {(parent[c], c) for c in range(1, 20)}
    for suffix, own in ("f", pairs), ("n", others):
        write(f"kin.{suffix}", "".join(f"grandparent(p{a}, p{b}).\n" for a, b in sorted(own)))
    modes = ":- modeh(*, grandparent(+person, -person)).\n:- modeb(*, parent(+person, -person)).\n"
    facts = "".join(f"parent(p{a}, p{b}).\n" for b, a in parent.items())
    with csrl.Domain(write("kin.b", modes + facts)) as domain:
        model = csrl.train(domain)
    assert model.training.estimate.accuracy == 1
    assert "parent(Person,Person3), parent(Person3,Person2)" in csrl.show(model)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("trains.b", "closed(+car)", "closed(+cra)", r"trains.b:\d+: .*\+cra.*Did you mean car"),
        ("trains.b", "closed(+car)", "closed(+Car)", r"trains.b:\d+: closed\(\+_\) is no mode"),
        ("trains.b", "modeb(1, closed", "modeb(closed", r"trains.b:\d+: modeb takes a recall"),
        ("trains.b", "closed(+car)", "closed(+car", r"trains.b:\d+: .*[Ss]yntax"),
        ("trains.b", "closed(+car)", "closed(car)", r"trains.b:\d+: car is a type, so write \+car"),
        ("trains.n", None, None, r"trains.b:\d+: .*trains.n, and there is no such file"),
        ("trains.n", "unsafe(", "usafe(", r"trains.n:1: usafe\(\w+\) is no example"),
        ("trains.n", "unsafe(", "unsafe(t1).\nunsafe(", r"trains.n:1: .*t1 .* at .*trains.f:\d+"),
    ],
)
def test_a_slip_gets_its_file_and_line(aleph, file, old, new, message):
    path = aleph.with_name(file)
    if old:
        path.write_text(path.read_text().replace(old, new, 1))
    else:
        path.unlink()
    with pytest.raises(CsrlError, match=message), csrl.Domain(aleph) as domain:
        domain.check()


def test_the_bill_falls_as_prices_rise():
    with csrl.Domain(TRAINS / "trains.pl", penalty=100) as domain:
        models = [csrl.train(domain, cost=cost) for cost in (1, 100)]
        bills = [csrl.evaluate(domain, each).units_per_decision for each in models]
    assert 10 > bills[0] > 0 == bills[1]  # only some trains are inspected, at 10 each


def test_predict_runs_a_priced_test_only_where_it_pays(write, cli):
    cli("train", TRAINS / "trains.pl", "--penalty", 100, "-o", "m.json")
    facts = (TRAINS / "cars.pl").read_text().replace("\nbrake_wear(", "\nwear(")
    spy = "brake_wear(T, W) :- format(user_error, 'inspected ~w~n', [T]), wear(T, W).\n"
    done = cli("predict", "m.json", write("new.pl", facts + spy + "example(T, _) :- wear(T, _).\n"))
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    paid = sorted(row["example"] for row in rows if float(row["price"]))
    assert 0 < len(paid) < len(rows) and sorted(done.stderr.split()[1::2]) == paid


def test_a_models_query_can_run_nothing_but_background_knowledge(write, cli, tmp_path):
    cli("train", TRAINS / "trains.pl", "--penalty", 100, "-o", "m.json")
    fields = json.loads((tmp_path / "m.json").read_text())
    for goal in ("tell(written)", "call(tell, written)", "user:tell(written)"):
        for column in fields["origin"]["table"]["columns"]:
            column["query"] = f"{goal}, Value_ = 1"
        write("m.json", json.dumps(fields))
        cli("predict", "m.json", TRAINS / "trains.pl", status=1)
        assert not (tmp_path / "written").exists()


def test_every_column_is_what_plain_prolog_proves(write):
    with csrl.Domain(TRAINS / "trains.pl", penalty=100) as domain:
        cases = domain.cases
    flags = [i for i, each in enumerate(cases.schema.columns) if each.categories]
    clauses = "".join(f"q({i}, State) :- {cases.schema.columns[i].query}.\n" for i in flags)
    goal = f"forall((example(E, _), member(I, {flags})), (q(I, E) -> write('1 ') ; write('0 ')))"
    proved = swipl(TRAINS / "trains.pl", write("q.pl", clauses), goal=goal)[0].split()
    assert len(flags) == 7
    assert (np.array(proved, float).reshape(len(cases), -1) == cases.values[:, flags]).all()


def test_a_listed_price_is_paid_once_whatever_the_constants(write):
    chance = random.Random(0)
    charges = {f"m{n}": chance.choice([-0.5, -0.25, 1]) for n in range(40)}
    for suffix, wanted in ("f", True), ("n", False):
        own = (name for name, charge in charges.items() if (charge == -0.25) == wanted)
        write(f"m.{suffix}", "".join(f"active({name}).\n" for name in own))
    modes = ":- modeh(1, active(+drug)).\n:- modeb(1, atm(+drug, #kind, -charge)).\n"
    modes += ":- modeb(1, (+charge) = (#charge)).\n"
    facts = "".join(f"atm({m}, c, {charge}).\natm({m}, h, 0).\n" for m, charge in charges.items())
    with csrl.Domain(write("m.b", modes + facts), prices={"atm": 1}, penalty=100) as domain:
        seen = csrl.evaluate(domain, csrl.train(domain))
    assert (seen.success_rate, seen.units_per_decision) == (1, 1)


def test_a_new_example_with_text_for_a_number_is_refused(write, cli):
    cli("train", TRAINS / "trains.pl", "--penalty", 100, "-o", "m.json")
    facts = "example(n, _). car(n, a). closed(a). load(a, oil). brake_wear(n, '80').\n"
    done = cli("predict", "m.json", write("new.pl", facts), status=1)
    assert "new.pl:1: the brake_wear of n is not a number" in done.stderr


def mails(write, name, seed):
    draws, lines = np.random.default_rng(seed), []
    for mail in range(120):
        files = list(zip(draws.random(3) < 0.4, draws.choice([10, 90], 3), strict=True))
        lines.append(f"example(m{mail}, {'bad' if (True, 90) in files else 'good'}).")
        for place, (runs, score) in enumerate(files):
            own = f"f{mail}_{place}"
            lines += [f"file(m{mail}, {own}).", f"score({own}, {score})."]
            lines += [f"runs({own})."] * int(runs)
    tests = "test(file(+state, -file)). test(score(+file, -number), [cost(1)]). test(runs(+file))."
    return write(name, "\n".join([*sorted(lines), tests]))


def test_a_free_filter_goes_first_and_like_examples_are_no_copies(write):
    with csrl.Domain(mails(write, "old.pl", 0), penalty=100) as old:
        model = csrl.train(old)
        assert csrl.evaluate(old, model).training_rows
    assert "(file(File), runs(File), score(File,Number), Number >" in csrl.show(model)
    with csrl.Domain(mails(write, "new.pl", 1)) as new:
        seen = csrl.evaluate(new, model)
    assert not seen.training_rows
    assert seen.estimate.specificity_interval[0] > 0.9
