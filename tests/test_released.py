"""What earlier releases saved must open whole, and decide and pay as it did."""

import json

import pytest
from conftest import ROOT

import csrl

RELEASED = ROOT / "tests/released/1"
DECISIONS = {
    str(path.parent.relative_to(RELEASED) / arguments): rows
    for path in sorted(RELEASED.rglob("decisions.json"))
    for arguments, rows in json.loads(path.read_text(encoding="utf-8")).items()
}
EPISODES = json.loads((RELEASED / "0.4.0/episodes.json").read_text(encoding="utf-8"))
MODELS = sorted(
    str(path.relative_to(RELEASED))
    for pattern in ("**/*tree.json", "**/*rules.json", "*/out/models/*.json")
    for path in RELEASED.glob(pattern)
)


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


@pytest.mark.parametrize("name", MODELS)
def test_every_field_of_a_model_survives_loading_and_saving(name):
    then = json.loads((RELEASED / name).read_text(encoding="utf-8"))
    now = json.loads(csrl.Model.load(RELEASED / name).to_json())
    assert without_new_fields(now, then) == then


@pytest.mark.parametrize("arguments", DECISIONS)
def test_a_policy_decides_and_pays_as_it_did(arguments, caplog):
    name, *rest = arguments.split()
    options = dict(zip(rest[::2], rest[1::2], strict=True))
    model, domain = csrl.open_model(
        RELEASED / name,
        RELEASED / options["--domain"] if "--domain" in options else None,
        budget=float(options["--budget"]) if "--budget" in options else None,
    )
    with domain:
        for state, seed, *then in DECISIONS[arguments]:
            now = domain.explain(model.policy, state, seed)
            assert [now.action, now.units, now.rule] == then, (state, seed)
    assert "has changed" not in caplog.text


@pytest.mark.parametrize("name", ["tree.json", "rules.json"])
def test_the_first_models_still_solve_their_task(name):
    model, domain = csrl.open_model(RELEASED / name)
    with domain:
        assert csrl.evaluate(domain, model, episodes=50).success_rate == 1


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_its_figures_and_can_be_shown(name):
    model = csrl.Model.load(RELEASED / name)
    assert not model.training.outdated
    assert not csrl.Model.from_json(model.to_json()).training.outdated
    assert all(csrl.show(model, format) for format in ("text", "dot", "prolog"))


def test_a_list_with_sensors_plays_as_it_did():
    model, domain = csrl.open_model(RELEASED / "0.4.0/tiger_sensor-rules.json")
    with domain:
        decisions = domain.record(model, 1, 40).decisions
    assert [[each.action, each.units, each.rule] for each in decisions] == EPISODES["tiger_sensor"]


def test_planning_rules_give_the_plan_that_they_gave():
    parcels = ROOT / "examples/parcels"
    model, domain = csrl.open_model(
        RELEASED / "0.4.0/parcels-rules.json", parcels / "domain.pddl", problems=parcels / "test"
    )
    with domain:
        assert next(domain.plans(model)).actions == EPISODES["parcels"]
    assert "It solves 6 of its 6 training problems" in csrl.show(model)


def test_a_negation_saved_without_parts_is_exported_as_a_negation():
    source = csrl.show(csrl.Model.load(RELEASED / "rover-rules.json"), "python")
    assert "not (meter.ask('camera_alarm'))" in source
