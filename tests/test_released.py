"""What earlier releases saved must open whole, and decide and pay as it did."""

import json

import pytest
from conftest import ROOT

import csrl

RELEASED = ROOT / "tests/released/1"
DECISIONS = json.loads((RELEASED / "decisions.json").read_text(encoding="utf-8"))
MODELS = sorted(
    str(path.relative_to(RELEASED))
    for pattern in ("*tree.json", "*rules.json", "*/out/models/*.json")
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
