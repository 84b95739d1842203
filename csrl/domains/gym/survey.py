"""Play random episodes to sample observations, and to learn if states can be restored."""

import dis
import hashlib
import inspect
import pickle
import random
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec

from csrl.common.errors import CsrlError
from csrl.domains.gym.snapshots import IMMUTABLE, LIVE, Attribute, Snapshots, stateful_layers
from csrl.domains.gym.world import GymWorld
from csrl.logic.values import term_text

EPISODES, STEPS = 12, 25
DIGESTED_STEPS = 5000
LARGE, TOO_LARGE = 1000, 100_000
"""In bytes. A large attribute that random play never changes is taken to be a constant."""


def random_steps(world: GymWorld, seed: int, steps: int = STEPS) -> Iterator[tuple[Any, ...]]:
    """Take random steps from the current state, and yield the result of each."""
    draws = random.Random(seed)
    for _ in range(steps):
        if world.ended or world.cut_off:
            return
        yield world.step(draws.choice(world.legal)), world.observation, world.legal, world.ended


def sample_observations(world: GymWorld) -> list[Any]:
    """Sample observations, and note in `world` any masks, successes and other generators."""
    seen, uses_global = [], False
    for seed in range(EPISODES):
        world.reset(seed)
        world.reseed(seed)
        before = _global_random_state()
        world.env.reset(seed=seed)
        seen += [
            world.observation,
            # No decision is made at an ending, so a test need not work there.
            *(
                each
                for _, each, _, ended in random_steps(world, seed, world.horizon // 4)
                if not ended
            ),
        ]
        uses_global |= _global_random_state() != before
        world.find_generators()
    try:
        world.drawing(seen[0])
    except (LookupError, TypeError, ValueError):
        space = world.env.observation_space
        raise CsrlError(
            f"{world.name} gave {seen[0]!r}, which is no observation of {space}."
        ) from None
    world.has_other_generators = uses_global or bool(world.generators)
    return random.Random(0).sample(seen, min(len(seen), 200))


def _global_random_state() -> object:
    return random.getstate(), pickle.dumps(np.random.get_state())


def repeats_itself(world: GymWorld) -> bool:
    """Whether the same seed and the same actions always give the same episode."""

    def episode(seed: int) -> str:
        world.reset(seed)
        return term_text([world.observation, *random_steps(world, seed)])

    first = list(map(episode, range(EPISODES)))
    return first[::-1] == list(map(episode, reversed(range(EPISODES))))


def behaviour(world: GymWorld) -> str:
    """A digest of some seeded random episodes."""
    played, steps, seed = hashlib.sha256(), 0, 0
    while steps < DIGESTED_STEPS:
        world.reset(seed)
        episode = [world.observation, *random_steps(world, seed, world.horizon)]
        played.update(term_text(episode).encode())
        steps, seed = steps + len(episode), seed + 1
    return played.hexdigest()


def trusted_snapshots(world: GymWorld) -> Snapshots | None:
    """Snapshots of the world, if they are small and a restored episode replays exactly."""
    if (constants := _constants(world)) is None:
        return None
    snapshots = Snapshots(world, constants)
    with suppress(Exception):  # pickling, or a step from a state that was not restored whole
        for layer, name in _overwritten(world, snapshots):
            snapshots.left_out[layer].add(name)
        if all(_restores(world, snapshots, seed) for seed in range(EPISODES)):
            return snapshots
    return None


def _restores(world: GymWorld, snapshots: Snapshots, seed: int) -> bool:
    world.reset(seed)
    list(random_steps(world, seed, seed // 2))
    if world.ended or world.cut_off:
        world.reset(seed)
    saved, legal = snapshots.save(), world.legal
    futures = []
    for again in range(2):
        world.reseed(seed + 1)
        if again:
            snapshots.restore(saved)
            world.reseed(seed + 1)
        world.legal, world.ended, world.cut_off = legal, False, False
        futures.append(list(random_steps(world, seed)))
        world.reset(seed + EPISODES)
        list(random_steps(world, seed + 1))
    first, second = futures
    return len(saved) < TOO_LARGE and term_text(first) == term_text(second[: len(first)])


def _constants(world: GymWorld) -> list[Attribute] | None:
    """The constant attributes, which snapshots skip. None if one changes but cannot be saved."""
    seen: dict[Attribute, list[tuple[Any, bytes | None]]] = {}
    for seed in range(3):
        world.reset(seed)
        list(random_steps(world, seed, STEPS * seed))
        for place, layer in enumerate(stateful_layers(world)):
            for name, value in vars(layer).items():
                if name not in LIVE:
                    seen.setdefault((place, name), []).append((value, _pickled(value, world)))
    constants = []
    for attribute, ((value, text), *later) in seen.items():
        if len(later) == 2 and all(other is value and same == text for other, same in later):
            large = text is None or len(text) > LARGE
            constants += [attribute] * (large or isinstance(value, IMMUTABLE))
        elif text is None and not _is_local(value):
            return None  # such as a body in a physics engine, which may be freed by then
    return constants


def _is_local(value: Any) -> bool:
    """Whether pickling may have failed only on a local class, which snapshots can handle."""
    return isinstance(value, list | dict | tuple) or "<locals>" in type(value).__qualname__


def _pickled(value: Any, world: GymWorld) -> bytes | None:
    if isinstance(value, Space | EnvSpec) or any(value is layer for layer in world.layers):
        return None
    try:
        return pickle.dumps(value)
    except Exception:  # each library has its own way to refuse
        return None


def _overwritten(world: GymWorld, snapshots: Snapshots) -> list[Attribute]:
    """The attributes that each step sets without reading, such as the last action.

    Snapshots leave them out, or else one state would look like several.
    """

    def is_overwritten(own: dict[str, Any], name: str) -> bool:
        for seed in range(4):
            world.reset(seed)
            steps = random_steps(world, seed)
            while not (world.ended or world.cut_off):
                value = own.pop(name)
                try:
                    if next(steps, None) is None:
                        break
                    if name not in own:
                        return False
                except CsrlError:
                    return False
                finally:
                    own.setdefault(name, value)
        return True

    read = {name for layer in stateful_layers(world) for name in _names_read(type(layer))}
    return [
        (place, name)
        for place, layer in enumerate(stateful_layers(world))
        for name, value in list(vars(layer).items())
        if isinstance(value, int | float | np.number | None)
        and name not in snapshots.left_out[place]
        and name not in read
        and is_overwritten(vars(layer), name)
    ]


def _names_read(kind: type) -> Iterator[str]:
    """The attributes that a class reads outside rendering. Random play can miss a rare read."""
    methods = (each for base in kind.__mro__ for each in vars(base).values())
    functions = (inspect.unwrap(getattr(each, "fget", each)) for each in methods)
    pending = [
        f.__code__ for f in functions if inspect.isfunction(f) and "render" not in f.__name__
    ]
    for code in pending:
        pending += [each for each in code.co_consts if isinstance(each, CodeType)]
        yield from (each for each in code.co_consts if isinstance(each, str))  # as in getattr
        yield from (
            each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_ATTR"
        )
