"""An environment plays in other processes too, and that changes no result."""

import os
import time

import pytest

import csrl
from csrl.policies.rules import RuleList
from csrl.worlds import workers
from csrl.worlds.pool import WorkerPool

WALK = """
import os
import gymnasium
from gymnasium import spaces

DRIFT = 0

class Walk(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 3
        {on_reset}
        return self.place, {{}}

    def step(self, action):
        with open("stepped", "a") as log:
            print(os.getpid(), file=log)
        self.place += 1 if action and self.np_random.random() < 0.8 + DRIFT else -1
        return self.place, float(self.place == 6), self.place in (0, 6), False, {{}}

gymnasium.register("{name}-v0", Walk, max_episode_steps=10)
"""


@pytest.fixture
def walk(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "SECONDS_TO_START", 0)

    def make(name, on_reset=""):
        write(f"{name}.py", WALK.format(name=name, on_reset=on_reset))
        return csrl.Domain(f"gym:{name}:{name}-v0")

    return make


def values(own, seed):
    visits = own.sample(RuleList([]), seed, 5, 1.0)[1]
    rollouts = [(each.state, [[0], [1]], 5, 2) for each in visits]
    return own.roll_out(RuleList([]), seed, rollouts, 0.0).values


def settled(own):
    """Waits until the simulation's worker has started or failed. True if it is at work."""
    deadline = time.monotonic() + 120
    while not (own.worker.is_ready or own.worker.crew.has_failed):
        assert time.monotonic() < deadline
        values(own, 0)
        time.sleep(0.05)
    values(own, 0)
    return own.worker.is_ready


def test_a_worker_plays_from_the_states_of_another_process(walk, tmp_path):
    with walk("plain_walk") as domain, domain.borrow() as own:
        alone = [values(own, seed) for seed in range(4)]
        states = own.sample(RuleList([]), 0, 5, 1.0)[1]
        graph = own.successors(1, [(each.state, 8) for each in states])
        with WorkerPool(own, 2):
            assert settled(own)
            (tmp_path / "stepped").unlink()
            assert [values(own, seed) for seed in range(4)] == alone
            assert own.successors(1, [(each.state, 8) for each in states]) == graph
    (worker,) = set((tmp_path / "stepped").read_text().split())
    assert int(worker) != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(int(worker), 0)


@pytest.mark.parametrize("name, on_reset", [("patched", ""), ("closures", "self.f = lambda: 1")])
def test_a_copy_that_would_play_otherwise_is_not_used(walk, name, on_reset):
    walk(name, on_reset).close()
    __import__(name).DRIFT = -0.5 * (name == "patched")
    with csrl.Domain(f"gym:{name}:{name}-v0") as domain, domain.borrow() as own:
        alone = values(own, 1)
        with WorkerPool(own, 2):
            assert settled(own) == (name == "closures" and not own.snapshots)
            assert values(own, 1) == alone
