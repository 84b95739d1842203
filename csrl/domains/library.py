"""The built-in domains, tests, policies and experiments, by name."""

import re
from importlib.resources import files
from pathlib import Path

from csrl.common.errors import CsrlError, did_you_mean
from csrl.common.files import read_text

PROLOG = Path(str(files("csrl.prolog"))).resolve()
EXPERIMENTS = Path(str(files("csrl.experiments"))).resolve()

GYM = "gym:"
"""The prefix that marks a name as the id of a Gymnasium environment."""
OWN_ENVIRONMENT = "If my_env.py registers MyEnv-v0 with Gymnasium, name it gym:my_env:MyEnv-v0."

BUILT_IN = {
    "domain": {path.stem: path for path in sorted(PROLOG.glob("domains/*.pl"))},
    "tests": {
        "threats": PROLOG / "domains/connect4/threats.pl",
        "lookahead": PROLOG / "library/lookahead.pl",
        "planner": PROLOG / "library/planner.pl",
    },
    "policy": {path.stem: path for path in sorted(PROLOG.glob("policies/*.pl"))},
    "experiment": {path.stem: path for path in sorted(EXPERIMENTS.glob("*.toml"))},
}


def locate(kind: str, name: str | Path, shown: str | None = None) -> Path:
    """The file behind a built-in name or a path. Write ./name if a file has a built-in's name."""
    known = BUILT_IN[kind]
    if isinstance(name, str) and name in known:
        return known[name]
    if kind == "domain" and str(name).startswith(GYM):
        return Path(name)
    path = Path(name)
    if kind == "domain" and not path.exists() and re.search(r"-v\d+$", str(shown or name)):
        raise CsrlError(f"there is no file {shown or name}. Did you mean {GYM}{shown or name}?")
    if kind == "domain" and path.suffix.lower() == ".py":
        raise CsrlError(f"a Python file is not a domain. {OWN_ENVIRONMENT}")
    if not path.is_file():
        name = shown or name
        beside = [str(Path(name).parent / other.name) for other in path.parent.glob("*.*")]
        raise CsrlError(
            f"there is no {kind} file {name}, and the built-in ones are {', '.join(known)}."
            + did_you_mean(str(name), [*known, *beside])
        )
    return path.resolve()


def built_in_name(kind: str, path: Path) -> str | None:
    return next((name for name, known in BUILT_IN[kind].items() if known == path), None)


def is_policy_file(name: str | Path) -> bool:
    """Whether a model's name is that of a Prolog rule list, and not of a JSON file."""
    return Path(name).suffix.lower() == ".pl" or name in BUILT_IN["policy"]


def is_protocol_file(name: str | Path) -> bool:
    """Whether it is a table's protocol as Prolog, which needs no domain."""
    is_own = is_policy_file(name) and Path(name).is_file() and name not in BUILT_IN["policy"]
    return is_own and "protocol_rule(" in read_text(Path(name))


def is_whole_model(name: str | Path) -> bool:
    """Whether the file can be read without a domain."""
    return not is_policy_file(name) or is_protocol_file(name)
