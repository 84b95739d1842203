"""Read an experiment file, and list its runs."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import msgspec

from csrl.common.arguments import check_cost
from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text
from csrl.domains import library
from csrl.domains.domain import FILE_TERMS, INFERENCE_LIMIT
from csrl.domains.given import BACKENDS, check_backend, setting_text
from csrl.domains.registry import door_for
from csrl.evaluation.episodes import EPISODES
from csrl.learners.options import DEFAULT_LEARNER, LEARNERS, learner_options
from csrl.sweeps.labels import labels, swept_keys
from csrl.sweeps.recipes import Recipe, Run, Trial
from csrl.sweeps.references import check_reference

MAX_RUNS = 100_000
OPTIONS = {name for options in LEARNERS.values() for name in options.__struct_fields__}
RUN_KEYS = {"domain", "cost", "seeds", "tests", "test_episodes", "backend", "inference_limit"}
PLAIN_KEYS = RUN_KEYS - {"tests"}
TABLES = {"set", "test_set"}
RIVAL_KEYS = {"name", "policy", "function", "options"}
FILE_KEYS = {"title", "learner", "timed", "reference", "rival"}
RESERVED = RUN_KEYS | OPTIONS | FILE_KEYS


@dataclass(frozen=True)
class Experiment:
    title: str
    runs: list[Run]
    reference: list[dict[str, Any]]
    """Figures from elsewhere, to show beside the rows whose labels they share."""


def read_experiment(name: str | Path, first_seed: int = 0, **overrides: Any) -> Experiment:
    """`overrides` holds `backend`, `inference_limit`, `set` and `tests`, to apply to every run."""
    path = library.locate("experiment", name)
    _check_keys(overrides, RUN_KEYS | {"set"})
    try:
        fields = tomllib.loads(read_text(path))
        # A run that two groups both ask for must not count as two seeds.
        runs = {repr(run): run for run in _runs(fields, path.parent, first_seed, overrides)}
        reference = msgspec.convert(fields.get("reference", []), list[dict[str, Any]])
        if reference:  # check against the file's own runs, since an override may drop some
            rows = [run.labels for run in _runs(fields, path.parent, 0, {})]
            check_reference(reference, rows, RUN_KEYS | OPTIONS | TABLES)
    except (tomllib.TOMLDecodeError, CsrlError, msgspec.ValidationError) as error:
        message = str(error).replace("`", "").replace("$.", "").rstrip(".")
        raise CsrlError(f"{name}: {message}{'' if message.endswith('?') else '.'}") from None
    title = str(fields.get("title", path.stem))
    if options := _as_options(overrides):
        title += f" (with {' '.join(options)})"
    return Experiment(title, list(runs.values()), reference)


def _as_options(overrides: Mapping[str, Any]) -> list[str]:
    settings = overrides.get("set", {})
    return [
        *(f"--set {name}={setting_text(value)}" for name, value in settings.items()),
        *(f"--tests {name}" for name in overrides.get("tests", ())),
        *(f"--{key.replace('_', '-')} {overrides[key]}" for key in overrides if key in PLAIN_KEYS),
    ]


def _runs(
    fields: dict[str, Any], folder: Path, first_seed: int, overrides: Mapping[str, Any]
) -> Iterator[Run]:
    variants = list(_variants(fields))
    more_tests = [_find("tests", name, Path()) for name in overrides.get("tests", ())]
    for variant in variants:
        _override(variant, overrides)
    # What the command line changes gets a column too, so that results.csv says what ran.
    changed = [key for key in overrides if key in RUN_KEYS and overrides[key] not in ((), [])]
    settings = {f"set.{name}": value for name, value in overrides.get("set", {}).items()}
    swept = swept_keys(variants, [*changed, *settings])
    total = 0
    for variant in variants:
        seeds = _seeds(variant.pop("seeds", 1), first_seed)
        choices = [_choices(key, value) for key, value in variant.items()]
        if (total := total + len(seeds) * prod(map(len, choices))) > MAX_RUNS:
            raise CsrlError(f"there are more than {MAX_RUNS:,} runs, which is the limit.")
        for values in product(*choices):
            chosen = _unshadowed(dict(zip(variant, values, strict=True)))
            tests = [*_tests(chosen), *overrides.get("tests", ())]
            shown = labels(chosen | settings | {"tests": tests}, swept, RESERVED)
            trial = {
                "settings": _settings(chosen, "test_set"),
                "episodes": chosen.get("test_episodes", EPISODES),
                "timed": fields.get("timed", False),
            }
            recipe = _recipe(chosen, folder, more_tests)
            for seed in seeds:
                checked = msgspec.convert({**recipe, "seed": seed}, Recipe)
                yield Run(shown, checked, msgspec.convert(trial, Trial))


def _override(variant: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    settings = overrides.get("set", {})
    variant |= {key: value for key, value in overrides.items() if key in PLAIN_KEYS}
    variant |= {f"set.{name}": value for name, value in settings.items()}
    if isinstance(tables := variant.get("set"), list):
        variant["set"] = [
            {name: settings.get(name, each[name]) for name in each} for each in tables
        ]


def _unshadowed(chosen: dict[str, Any]) -> dict[str, Any]:
    """Drop each single setting that the chosen table of settings also gives."""
    shadowed = {f"{table}.{name}" for table in TABLES for name in chosen.get(table, {})}
    return {key: value for key, value in chosen.items() if key not in shadowed}


def _variants(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """For each learner and each rival, the file's keys with its own table laid over them."""
    _check_keys(fields, RUN_KEYS | OPTIONS | TABLES | FILE_KEYS | set(LEARNERS))
    if "domain" not in fields:
        raise CsrlError('name a domain, as in domain = "connect4".')
    common = _flat({key: fields[key] for key in fields if key in RUN_KEYS | TABLES})
    learners = _choices("learner", fields.get("learner", DEFAULT_LEARNER))
    for learner in learners:
        learner_options(str(learner), {})
    taken = {name for learner in learners for name in LEARNERS[learner].__struct_fields__}
    for key in fields:
        if key in (OPTIONS - taken) | (set(LEARNERS) - set(learners)):
            cure = "" if "learner" in fields else ' Add learner = "tg".'
            raise CsrlError(f"{key} does not apply to the learner {' or '.join(learners)}.{cure}")
    for learner in learners:
        names = set(LEARNERS[learner].__struct_fields__)
        options = {key: value for key, value in fields.items() if key in names}
        for own in _choices(learner, fields.get(learner, {})):
            _check_keys(_table(learner, own), RUN_KEYS | TABLES | names)
            yield {"learner": learner, **common, **options, **_flat(own)}
    for rival in msgspec.convert(fields.get("rival", []), list[dict[str, Any]]):
        _check_keys(rival, RUN_KEYS | TABLES | RIVAL_KEYS)
        if not isinstance(rival.get("name"), str) or ("policy" in rival) == ("function" in rival):
            raise CsrlError("a rival needs a name, and either a policy or a function.")
        yield {"learner": rival["name"], **common, **_flat(rival)}


def _check_keys(table: Mapping[str, Any], known: set[str]) -> None:
    for key in table:
        if key not in known:
            raise CsrlError(f"there is no key {key}.{did_you_mean(key, known)}")


def _table(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise CsrlError(f"{key} must be a table, written [{key}].")
    return value


def _flat(table: Mapping[str, Any]) -> dict[str, Any]:
    """One key for each thing that can be swept. A list of tables is swept as a whole."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if key in TABLES and isinstance(value, list):
            flat[key] = [_table(key, each) for each in value]
        elif key in TABLES | {"options"}:
            flat[key] = {}
            flat |= {f"{key}.{name}": inner for name, inner in _table(key, value).items()}
        elif key == "tests" and value == []:  # no extra tests, and not an empty sweep
            flat[key] = ()
        else:
            flat[key] = value
    return flat


def _choices(key: str, value: Any) -> list[Any]:
    if value == []:
        raise CsrlError(f"{key} is an empty list, so there is nothing to run.")
    values = value if isinstance(value, list) else [value]
    return list({repr(each): each for each in values}.values())


def _seeds(seeds: Any, first: int) -> Sequence[int]:
    if type(seeds) is int and seeds > 0:
        return range(first, first + min(seeds, MAX_RUNS + 1))
    if isinstance(seeds, list) and seeds and all(type(seed) is int for seed in seeds):
        return [first + seed for seed in dict.fromkeys(seeds)]
    raise CsrlError(f"seeds must be how many, or a list of them, not {seeds!r}.")


def _tests(chosen: Mapping[str, Any]) -> Sequence[Any]:
    tests = chosen.get("tests", ())
    return tests if isinstance(tests, list | tuple) else [tests]


def _recipe(chosen: Mapping[str, Any], folder: Path, more_tests: Sequence[str]) -> dict[str, Any]:
    tests = [_find("tests", name, folder) for name in _tests(chosen)]
    backend = check_backend(chosen.get("backend", BACKENDS[0]))
    if "name" in chosen:
        options = _entries(chosen, "options")
    else:
        given = {key: value for key, value in chosen.items() if key in OPTIONS}
        checked = learner_options(chosen["learner"], given)
        options = {key: getattr(checked, key) for key in given}
    domain, settings = _find("domain", chosen["domain"], folder), _settings(chosen, "set")
    for name in settings.keys() & FILE_TERMS:
        if name in door_for(domain).terms and (file := folder / settings[name]).exists():
            settings[name] = str(file.resolve())
    return {
        "learner": chosen["learner"],
        "domain": domain,
        "tests": [*tests, *more_tests],
        "settings": settings,
        "cost": check_cost(chosen["cost"]) if "cost" in chosen else None,
        "options": options,
        "backend": backend,
        "inference_limit": chosen.get("inference_limit", INFERENCE_LIMIT),
        "policy": _find("policy", chosen["policy"], folder) if "policy" in chosen else None,
        "function": chosen.get("function"),
    }


def _find(kind: str, name: Any, folder: Path) -> str:
    """The path of a file. A built-in keeps its name, so that another machine can find it."""
    if not isinstance(name, str):
        raise CsrlError(f"{kind} must be a name or a path in quotes, not {name}.")
    if name in library.BUILT_IN[kind] or name.startswith(library.GYM):
        return name
    return str(library.locate(kind, folder / name, shown=name))


def _entries(chosen: Mapping[str, Any], table: str) -> dict[str, Any]:
    """Put back together a table that `_flat` took apart."""
    keys = [key for key in chosen if key.startswith(f"{table}.")]
    return {**chosen.get(table, {}), **{key.partition(".")[2]: chosen[key] for key in keys}}


def _settings(chosen: Mapping[str, Any], table: str) -> dict[str, str]:
    return {name: setting_text(value) for name, value in _entries(chosen, table).items()}
