"""Speed and scale, as ratios within one run. Needs the [rivals] extra and an idle machine.

Usage: python -m csrl.experiments.benchmark [search training skipping river scaling jobs memory]
With no name, all but `memory`, which takes about ten minutes.
"""

import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil
import pyspiel
from open_spiel.python.algorithms.minimax import alpha_beta_search
from river.tree import HoeffdingTreeRegressor

import csrl
from csrl.domains.given import BACKENDS
from csrl.learners.direct.config import Config
from csrl.learners.direct.feature_store import Effort, FeatureStore
from csrl.learners.direct.features import single_tests
from csrl.learners.direct.sampling import Sampler
from csrl.learners.options import TGOptions
from csrl.learners.tg.growth import TG, GrowingLeaf
from csrl.logic.literals import Literal
from csrl.logic.reader import read_term
from csrl.policies.tree import Split
from csrl.worlds.pool import WorkerPool

GAME = pyspiel.load_game("connect_four")
THRESHOLDS = """
:- setting(tests, integer, 100, 'How many thresholds to offer').
initial_state(reading(X)) :- X is random_float.
legal_action(reading(_), Side) :- member(Side, [low, high]).
transition(reading(X), Side, done, R) :-
    ( ( X > 0.5 -> Side == high ; Side == low ) -> R = 1 ; R = 0 ).
over(reading(X), T) :- X > T.
action(low).
action(high).
test(over(+state, T), [cost(1)]) :- setting(tests, N), between(1, N, I), T is I / N.
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def early_positions(count: int) -> list[list[int]]:
    """Distinct positions after six random moves, with columns from 0."""
    chance = random.Random(0)
    found: dict[str, list[int]] = {}
    while len(found) < count:
        moves = chance.choices(range(7), k=6)
        if len(set(moves)) > 1:
            found[board(moves)] = moves
    return list(found.values())


def board(moves: list[int]) -> str:
    """The position after some moves, as the domain's state."""
    sides = [0, 0]
    for ply, column in enumerate(moves):
        sides[ply % 2] |= 1 << 7 * column + moves[:ply].count(column)
    return f"board({sides[0]},{sides[1]},playing)"


def openspiel_forced_wins(moves: list[int]) -> int:
    state, found = GAME.new_initial_state(), 0
    for column in moves:
        state.apply_action(column)
    for column in range(7):
        value, _ = alpha_beta_search(GAME, state.child(column), lambda _: 0.0, 6, 0)
        found |= (value > 0) << column
    return found


def search(count: int = 1000) -> None:
    positions = early_positions(count)
    goal = read_term("forcedWin(State,Action,3)")
    states, query = list(map(board, positions)), (Literal(goal, goal),)
    times, answers = {}, {}
    for backend in BACKENDS:
        with csrl.Domain("connect4", backend=backend) as domain, domain.borrow() as simulator:
            simulator.probe([], [query], [])  # compiles the query
            start = time.perf_counter()
            probes, _ = simulator.probe(states, [query], [])
            times[backend] = (time.perf_counter() - start) / len(positions)
            answers[backend] = [int.from_bytes(probe.sets, sys.byteorder) for probe in probes]
    start = time.perf_counter()
    theirs = list(map(openspiel_forced_wins, positions[:100]))
    times["OpenSpiel"] = (time.perf_counter() - start) / len(theirs)
    assert answers["native"] == answers["prolog"] and answers["native"][:100] == theirs
    for name, each in times.items():
        ratio = each / times["native"]
        print(f"forcedWin(3) on every move, {name}: {1e6 * each:,.1f} us, {ratio:,.0f} x the twins")


def training() -> None:
    for backend, games in zip(BACKENDS, (1000, 300), strict=True):
        with csrl.Domain("connect4", backend=backend) as domain:
            marks: list[float] = [time.perf_counter()]
            csrl.train(domain, "tg", episodes=games, progress=partial(_mark, marks))
        print(f"TG training, {backend}: {games / (marks[-1] - marks[0]):,.0f} games a second")


def _mark(marks: list[float], *_: object) -> None:
    marks.append(time.perf_counter())


def skipping() -> None:
    """What TG saves by not running the tests that cost more than a leaf's whole deviation."""

    def everything(tg: TG, leaf: GrowingLeaf, deviation: float) -> object:
        return leaf.units >= 0

    def measure() -> tuple[float, float]:
        with csrl.Domain("connect4", backend="prolog") as domain:
            start = time.perf_counter()
            units = csrl.train(domain, "tg", cost=0.01, episodes=500).training.units
            return units, time.perf_counter() - start

    units, spent = measure()
    with patch.object(TG, "affordable", everything):
        all_units, all_spent = measure()
    shares = f"{units / all_units:.0%} of the units, {spent / all_spent:.0%} of the time"
    print(f"skipping dear tests at cost 0.01, in Prolog: {shares}")


def river(steps: int = 50_000) -> None:
    """The same examples for both: the paper's 27 tests on a move, and its return in a rollout."""
    model, domain = csrl.open_model("search1", "connect4")
    with domain, domain.borrow() as simulator, WorkerPool(simulator) as pool:
        store = FeatureStore(pool, single_tests(domain.bias), Config(), Effort())
        batch = Sampler(store, 10).sample(model.policy, steps, steps, 1, 0)
        table = store.table(batch.decisions, batch.episodes)
    names = [feature.test.goal.text for feature in table.features]
    holds, widths = table.answers.sets[:, ::2], table.answers.widths
    examples = [
        (dict(zip(names, (holds[row] >> move & 1).tolist(), strict=True)), values[move])
        for row, values in zip(table.observations, table.values.tolist(), strict=True)
        for move in range(widths[row])
    ]
    random.Random(0).shuffle(examples)  # the table is sorted by its answers
    tg, theirs = TG(domain.bias, 0.0, TGOptions()), HoeffdingTreeRegressor(leaf_prediction="mean")
    asked = {0: names}

    def feed_tg() -> None:
        for answers, target in examples:
            index = 0
            while isinstance(node := tg.tree.nodes[index], Split):
                index = node.yes if answers[node.test.goal.text] else node.no
            tg.add(index, [answers[name] for name in asked[index]], target)
            for leaf in tg.grow(index):
                asked[leaf] = [body[-1].goal.text for body in tg.queries(leaf)]

    def feed_river() -> None:
        for answers, target in examples:
            theirs.learn_one(answers, target)

    ours, rival = (len(examples) / seconds(feed) for feed in (feed_tg, feed_river))
    print(f"examples a second: TG {ours:,.0f}, river {rival:,.0f}, {ours / rival:.1f} x")


def sweep(seeds: int, episodes: int, jobs: int) -> float:
    text = f"""
        domain = "connect4"
        learner = "tg"
        seeds = {seeds}
        episodes = {episodes}
        test_episodes = 100
    """
    with TemporaryDirectory() as folder:
        (experiment := Path(folder, "sweep.toml")).write_text(text)
        return seconds(lambda: csrl.run(experiment, Path(folder, "results"), jobs=jobs))


def scaling() -> None:
    def report(what: str, size: int, timed: Callable[[int], float]) -> None:
        # The median of three, since one timing can be out by half on a shared machine.
        small, large = (median(timed(n) for _ in range(3)) for n in (size, 10 * size))
        times = f"{small:.1f} s to {large:.1f} s, {large / small:.1f} x"
        print(f"ten times the {what}, from {size:,}: {times}")

    def episodes(count: int) -> float:
        with csrl.Domain("connect4") as domain:
            return seconds(partial(csrl.train, domain, "tg", episodes=count))

    def tests(count: int) -> float:
        with csrl.Domain(path, settings={"tests": count}) as domain:
            return seconds(partial(csrl.train, domain, "tg", cost=0))

    report("episodes", 1000, episodes)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "thresholds.pl")).write_text(THRESHOLDS)
        report("tests", 500, tests)
    report("runs", 4, partial(sweep, episodes=20, jobs=2))


def jobs() -> None:
    one, two = (sweep(12, 1000, count) for count in (1, 2))
    print(f"12 runs: {one:.1f} s on 1 job, {two:.1f} s on 2, {one / two:.2f} x")
    with csrl.Domain("gym:Acrobot-v1") as domain:
        one, two = (seconds(partial(csrl.train, domain, jobs=count)) for count in (1, 2))
    print(f"training on Acrobot: {one:.1f} s on 1 job, {two:.1f} s on 2, {one / two:.2f} x")


def memory(games: int = 100_000) -> None:
    """At a price that buys no search, so that the Prolog backend finishes."""
    me = psutil.Process()

    def note(backend: str, fraction: float, status: str) -> None:
        if round(fraction * 40) in (4, 20, 40):
            python, prolog = (p.memory_info().rss / 1e6 for p in (me, me.children()[-1]))
            done = f"{backend}, {fraction * games:,.0f} games"
            print(f"{done}: Python {python:.0f} MB, Prolog {prolog:.0f} MB; {status}", flush=True)

    for backend in BACKENDS:
        with csrl.Domain("connect4", backend=backend) as domain:
            csrl.train(domain, "tg", cost=1, episodes=games, progress=partial(note, backend))


PARTS = {part.__name__: part for part in (search, training, skipping, river, scaling, jobs, memory)}

if __name__ == "__main__":
    for name in sys.argv[1:] or list(PARTS)[:-1]:
        PARTS[name]()
