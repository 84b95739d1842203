"""Make an environment from its id or its function, with the user's settings."""

import ast
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from csrl.common.arguments import check_whole
from csrl.common.errors import CsrlError
from csrl.common.files import is_installed
from csrl.domains.functions import describe_error, importing_from
from csrl.domains.library import GYM, OWN_ENVIRONMENT

DEFAULT_HORIZON = 1000
CONSTANTS = {"true": True, "false": False, "none": None}

Env = gymnasium.Env[Any, Any]
Maker = str | Callable[..., Env]


def maker_name(maker: Maker) -> str:
    if isinstance(maker, str):
        return maker
    return f"{getattr(maker, '__name__', type(maker).__name__).strip('<>')}()"


def is_gymnasiums_own(name: str) -> bool:
    """Whether the id is one of Gymnasium's own, so that making it runs no user's code."""
    spec = gymnasium.registry.get(name.removeprefix(GYM))
    return bool(spec and str(spec.entry_point).startswith("gymnasium.envs."))


def make(maker: Maker, settings: Mapping[str, str]) -> Env:
    """Make the environment, and add a time limit if it has none."""
    keywords = {name: read_value(text) for name, text in settings.items()}
    limit = keywords.pop("max_episode_steps", None)
    limit = None if limit is None else check_whole("max_episode_steps", limit, 1)
    try:
        if isinstance(maker, str):
            keywords.setdefault("disable_env_checker", True)
            with importing_from(Path.cwd()):
                env = gymnasium.make(maker.removeprefix(GYM), limit, **keywords)
        else:
            env = maker(**keywords)
    except Exception as error:
        unknown = isinstance(error, gymnasium.error.UnregisteredEnv | ModuleNotFoundError)
        hint = f" {OWN_ENVIRONMENT}" * (unknown and isinstance(maker, str))
        raise CsrlError(
            f"cannot make {maker_name(maker)}: {describe_error(error)}{hint}"
        ) from error
    if not isinstance(env, gymnasium.Env):
        raise CsrlError(f"{maker_name(maker)} gave a {type(env).__name__}, not a gymnasium.Env.")
    return TimeLimit(env, limit or DEFAULT_HORIZON) if limit or not horizon(env) else env


def layers(env: Env) -> list[Env]:
    """An environment's wrappers, outermost first, and then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def horizon(env: Env) -> int:
    """The environment's time limit in steps, or 0 if it has none."""
    limits = (each._max_episode_steps for each in layers(env) if isinstance(each, TimeLimit))
    return min(limits, default=0)


def source_files(maker: Maker, env: Env) -> list[Path]:
    """The files of a user's environment, and of the neighbouring modules that they mention.

    The first file defines the environment's class. A class from a notebook has no file.
    """
    named = maker.removeprefix(GYM).partition(":")[0] if isinstance(maker, str) else ""
    names = [*(type(layer).__module__ for layer in reversed(layers(env))), named]
    files = [file for name in dict.fromkeys(names) if (file := _file_of(name))]
    for file in files:
        words = re.findall(r"[\w.]+", file.read_text(errors="replace"))
        beside = (
            each for each in map(_file_of, dict.fromkeys(words)) if each and each not in files
        )
        files += [
            each for each in beside if each.is_relative_to(file.parent) and not is_installed(each)
        ]
    return files


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    is_own = file and module.partition(".")[0] not in ("gymnasium", "csrl", "__main__")
    return Path(str(file)).resolve() if is_own and str(file).endswith(".py") else None


def read_value(text: str) -> Any:
    """Parse a Python literal. A bare word is a string, except for true, false and none."""

    class Words(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.Constant:
            return ast.Constant(CONSTANTS.get(node.id.lower(), node.id))

    try:
        return ast.literal_eval(Words().visit(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return text
