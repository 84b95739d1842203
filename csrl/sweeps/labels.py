"""The columns of results.csv that tell an experiment's runs apart."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from csrl.domains.given import setting_text

FIGURES = {"seed", "model", "return", "net_return", "success_rate", "cut_off", "training_units"}


def swept_keys(variants: Sequence[Mapping[str, Any]], overridden: Sequence[str]) -> list[str]:
    """The keys that have a list of values, differ among a learner's groups, or are overridden."""
    listed = [key for each in variants for key, value in each.items() if isinstance(value, list)]
    groups = defaultdict[str, list[Mapping[str, Any]]](list)
    for each in variants:
        groups[each["learner"]].append(each)
    differing = [
        key
        for same in groups.values()
        for key in dict.fromkeys(key for each in same for key in each)
        if len({_label(each.get(key, "")) for each in same}) > 1
    ]
    keys = dict.fromkeys(["learner", "cost", *listed, *differing, *overridden])
    return [key for key in keys if key != "seeds"]


def labels(
    chosen: Mapping[str, Any], swept: Sequence[str], reserved: Collection[str]
) -> dict[str, Any]:
    """A run's label columns. The rivals' options share one, so that the table stays narrow."""
    of_rivals = [key for key in swept if key == "policy" or key.startswith("options.")]
    variant = {key.removeprefix("options."): chosen[key] for key in of_rivals if key in chosen}
    own = {_column(key, reserved): _label(chosen.get(key)) for key in swept if key not in of_rivals}
    return own | ({"variant": _label(variant)} if of_rivals else {})


def _column(key: str, reserved: Collection[str]) -> str:
    """A setting goes by its own name, unless results.csv may have that column already."""
    table, _, name = key.partition(".")
    plain = table == "set" and name and name not in reserved and name not in FIGURES
    return "training_episodes" if key == "episodes" else name if plain else key


def _label(value: Any) -> Any:
    if isinstance(value, dict):
        return " ".join(f"{key}={setting_text(inner)}" for key, inner in value.items())
    if isinstance(value, list | tuple):
        return "+".join(map(str, value))
    return value if value is None or type(value) in (int, float) else setting_text(value)
