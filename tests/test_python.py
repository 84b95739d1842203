"""The Python interface: its arguments, and one domain shared in every way."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import DOMAINS, rule_list

import csrl

COIN = DOMAINS / "coin.pl"


@pytest.fixture(scope="module")
def coin():
    with csrl.Domain(COIN) as domain:
        yield domain


@pytest.fixture(scope="module")
def model(coin):
    return csrl.train(coin, "tg", episodes=300, seed=1)


def test_numpy_numbers_act_as_pythons(coin, model):
    one, cost = np.int64(1), np.float64(0.1)
    again = csrl.train(coin, "tg", episodes=np.int32(300), seed=one, cost=cost, jobs=one)
    assert again.to_json() == model.to_json()
    ours = csrl.evaluate(coin, model, episodes=np.int64(50), seed=one, cost=np.float32(0.5))
    assert ours.figures() == csrl.evaluate(coin, model, episodes=50, seed=1, cost=0.5).figures()
    assert coin.record(model.policy, one) == coin.record(model.policy, 1)


def test_numpy_values_can_be_settings(write):
    text = COIN.read_text() + ":- setting(on, boolean, false, '').\n:- setting(at, any, [], '')."
    settings = {"on": np.True_, "at": np.array([1, 2])}
    with csrl.Domain(write("d.pl", text), settings=settings) as domain:
        assert domain.origin.settings == {"on": "true", "at": "[1,2]"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, m: csrl.train(d, seed=None), "seed must be a whole number"),
        (lambda d, m: csrl.train(d, seed=True), "seed must be a whole number"),
        (lambda d, m: csrl.train(d, jobs=-1), "jobs must be 1 or more"),
        (lambda d, m: csrl.train(d, progress=None), "progress must be a function"),
        (lambda d, m: csrl.train(d, ["tg"]), "the learner is tg or direct"),
        (lambda d, m: csrl.train("rover"), "must be a csrl.Domain"),
        (lambda d, m: csrl.revise(d, m, cost=1, seed="1"), "seed must be a whole number"),
        (lambda d, m: csrl.evaluate(d, m, seed=1.0), "seed must be a whole number"),
        (lambda d, m: csrl.evaluate(d, m, episodes="5"), "episodes must be a whole number"),
        (lambda d, m: csrl.evaluate(d, "m.json"), "must be a csrl.Model"),
        (lambda d, m: d.explain("m.json", "coin(heads)"), "a model's `policy`"),
        (lambda d, m: d.query(None), "the state must be text"),
        (lambda d, m: csrl.Domain(None), "a name or a path"),
        (lambda d, m: csrl.Domain(COIN, tests=3), "a list of names"),
        (lambda d, m: csrl.Domain(COIN, settings=["a=1"]), "settings must be a dict"),
        (lambda d, m: csrl.Domain(COIN, inference_limit=1e6), "inference_limit must be a whole"),
        (lambda d, m: csrl.open_model("search1", "connect4", budget=-1), "the budget must be"),
        (lambda d, m: csrl.show(None), "must be a csrl.Model"),
        (lambda d, m: m.save(None), "a name or a path"),
    ],
)
def test_a_wrong_argument_is_refused(coin, model, call, message):
    with pytest.raises(csrl.CsrlError, match=message):
        call(coin, model)


def always(call):
    return rule_list([f"Action={call}"])


def choices(domain, call):
    policy = always(call)
    return {domain.explain(policy, "coin(heads)", seed).action for seed in range(300)}


def test_threads_can_share_a_domain(coin):
    with ThreadPoolExecutor(2) as threads:
        found = threads.map(choices, [coin, coin], ["heads", "tails"], timeout=60)
        assert list(found) == [{"heads"}, {"tails"}]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_and_its_parent_can_share_a_domain(coin):
    def work():
        assert choices(coin, "tails") == {"tails"}
        coin.close()

    coin.query("coin(heads)")
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    assert choices(coin, "heads") == {"heads"}
    child.join(60)
    assert child.exitcode == 0
    assert choices(coin, "heads") == {"heads"}


def test_a_domain_can_be_sent_to_another_process(coin):
    with pickle.loads(pickle.dumps(coin)) as other:
        assert other.query("coin(heads)") == coin.query("coin(heads)")


def test_a_progress_callback_can_use_and_close_the_domain(coin, model):
    def look(fraction, status):
        csrl.evaluate(coin, model, episodes=5)
        if fraction == 1:
            coin.close()

    assert csrl.train(coin, "tg", episodes=300, seed=1, progress=look).to_json() == model.to_json()
