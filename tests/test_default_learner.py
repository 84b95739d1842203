"""The command line, Python and experiment files all default to the direct learner."""

import json

import pytest
from conftest import DOMAINS

import csrl
from csrl.sweeps.plan import read_experiment

COIN = DOMAINS / "coin.pl"


def test_train_says_which_learner_ran_and_why_it_stopped(cli):
    train = ["train", COIN, "-o", "m.json", "--episodes", 300, "--jobs", 1, "--json"]
    done = cli(*train)
    said = json.loads(done.stdout)
    assert said["learner"] == "direct"
    assert f"the direct learner. Stopped: {said['stopped']}." in done.stderr
    done = cli(*train, "--learner", "tg")
    assert json.loads(done.stdout).items() >= {"learner": "tg", "stopped": None}.items()
    assert "the tg learner.\n" in done.stderr


def test_python_defaults_to_direct():
    with csrl.Domain(COIN) as domain:
        assert csrl.train(domain, episodes=300, jobs=1).training.learner == "direct"
        with pytest.raises(csrl.CsrlError, match='Add learner="tg"'):
            csrl.train(domain, temperature=1)


def test_an_experiment_defaults_to_direct(write):
    (run,) = read_experiment(write("e.toml", 'domain = "rover"')).runs
    assert run.recipe.learner == "direct"
    for text in ("discount = 0.5", "[tg]"):
        with pytest.raises(csrl.CsrlError, match='Add learner = "tg"'):
            read_experiment(write("e.toml", f'domain = "rover"\n{text}'))
