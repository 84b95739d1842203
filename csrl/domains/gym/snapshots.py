"""Save and restore the state of an environment, far faster than copy.deepcopy would.

A snapshot pickles the attributes of each layer that can change. Random generators are left out,
so a snapshot does not fix future draws, and equal states mostly give equal bytes.
"""

import io
import pickle
import random
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

import numpy as np
from gymnasium import wrappers

from csrl.domains.gym.world import GENERATORS, GymWorld

BOOKKEEPING = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
LIVE = {"_np_random", "_np_random_seed", "_cached_spec"}
IMMUTABLE = (int, float, str, bytes, type(None))
PLAIN = {int, float, str, bool, bytes, tuple, list, dict, type(None)}

Attribute = tuple[int, str]
"""An index into `stateful_layers`, and the name of an attribute of that layer."""


def stateful_layers(world: GymWorld) -> list[Any]:
    return [layer for layer in world.layers if not isinstance(layer, BOOKKEEPING)]


class Snapshots:
    def __init__(self, world: GymWorld, constants: Iterable[Attribute]) -> None:
        self.world, self._layers = world, stateful_layers(world)
        self.left_out = [set(LIVE) for _ in self._layers]
        """For each layer, the attributes that do not affect later steps, and so are not saved."""
        self._clocks: list[Any] = [
            each for each in world.layers if isinstance(each, wrappers.TimeLimit)
        ]
        self._constants: list[dict[str, Any]] = [{} for _ in self._layers]
        for layer, name in constants:
            self._constants[layer][name] = vars(self._layers[layer])[name]
        held = [*world.layers, *(value for each in self._constants for value in each.values())]
        # What is not copied is known by its place here, which is the same in every process.
        shared = [each for each in held if not isinstance(each, IMMUTABLE)]
        places: dict[int, int | None] = {id(each): place for place, each in enumerate(shared)}
        self._shared, self._known_to_all, importable = shared, len(shared), list[Any]()

        class Saver(pickle.Pickler):
            def persistent_id(self, value: Any) -> int | str | None:
                if id(value) in places:
                    return places[id(value)]
                if type(value) in PLAIN:
                    return None
                if isinstance(value, type | FunctionType):
                    is_own = not _is_importable(value)
                    places[id(value)] = len(shared) if is_own else None
                    (shared if is_own else importable).append(value)  # so that its id stays its own
                    return places[id(value)]
                return type(value).__name__ if isinstance(value, GENERATORS) else None

        class Loader(pickle.Unpickler):
            def persistent_load(self, key: int | str) -> Any:
                if isinstance(key, int):
                    return shared[key]
                seed = int(world.env.np_random.integers(2**32)) if key != "Generator" else 0
                if key == "RandomState":
                    return np.random.RandomState(seed)
                return world.env.np_random if key == "Generator" else random.Random(seed)

        self._saver, self._loader = Saver, Loader

    @property
    def is_portable(self) -> bool:
        """No snapshot has held a class or a function that only this process has."""
        return len(self._shared) == self._known_to_all

    @property
    def layout(self) -> object:
        """The same for two environments that can restore each other's snapshots."""
        return [list(each) for each in self._constants], [sorted(each) for each in self.left_out]

    def save(self) -> bytes:
        changing = [
            {
                name: value
                for name, value in sorted(vars(layer).items())
                if name not in left_out and not (name in fixed and fixed[name] is value)
            }
            for layer, fixed, left_out in zip(
                self._layers, self._constants, self.left_out, strict=True
            )
        ]
        self._saver(stream := io.BytesIO()).dump(changing)
        return stream.getvalue()

    def restore(self, saved: bytes) -> None:
        """The time limit starts afresh, since the learner counts the steps."""
        loaded = self._loader(io.BytesIO(saved)).load()
        for layer, fixed, left_out, changing in zip(
            self._layers, self._constants, self.left_out, loaded, strict=True
        ):
            own = vars(layer)
            kept = {name: own[name] for name in left_out if name in own}
            own.clear()
            own.update(fixed | kept | changing)
        for clock in self._clocks:
            clock._elapsed_steps = 0


def _is_importable(value: type | FunctionType) -> bool:
    return getattr(sys.modules.get(value.__module__), value.__qualname__, None) is value
