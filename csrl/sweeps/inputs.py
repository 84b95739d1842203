"""What each run depends on, so that only those whose inputs changed are run again."""

from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from csrl import library
from csrl.domain import Domain
from csrl.errors import CsrlError, UnknownNameError
from csrl.files import digest
from csrl.sweeps.folder import fingerprint
from csrl.sweeps.plan import Recipe, Run

Digests = dict[str, str]
"""By path: absolute for a user's file, and from the prolog folder for a built-in one."""
VERSION = version("csrl")


class Inputs:
    """Loads each distinct domain once, to refuse misspelt names and see what files it reads."""

    def __init__(self) -> None:
        self.failures: dict[str, None] = {}
        self._read: dict[str, Digests] = {}

    def load(self, run: Run) -> bool:
        """False, with the reason in `failures`, if the run's files cannot be loaded."""
        return bool(self._files(run.recipe, {}) and self._files(run.recipe, run.trial.settings))

    def of(self, run: Run) -> Digests:
        return self._files(run.recipe, {}) | self._files(run.recipe, run.trial.settings)

    def name(self, run: Run) -> tuple[str, str]:
        """Of the model and of the record. They follow the files' content, not their place."""
        recipe = run.recipe
        anywhere = replace(
            recipe,
            domain=Path(recipe.domain).name,
            tests=tuple(Path(name).name for name in recipe.tests),
            policy=None,
        )
        model = fingerprint(anywhere, list(self._files(recipe, {}).values()), VERSION)
        return model, fingerprint(model, run.trial, list(self.of(run).values()))

    def _files(self, recipe: Recipe, test_settings: dict[str, str]) -> Digests:
        settings = recipe.settings | test_settings
        key = repr((recipe.domain, recipe.tests, settings, recipe.inference_limit, recipe.policy))
        if key not in self._read:
            try:
                self._read[key] = _load(recipe, settings)
            except UnknownNameError:
                raise
            except CsrlError as error:
                self._read[key] = {}
                self.failures[str(error)] = None
        return self._read[key]


def _load(recipe: Recipe, settings: dict[str, str]) -> Digests:
    limit = recipe.inference_limit
    with Domain(
        recipe.domain, recipe.tests, settings, backend="prolog", inference_limit=limit
    ) as d:
        files = [*d.files, *([library.locate("policy", recipe.policy)] if recipe.policy else [])]
    return {str(path).removeprefix(f"{library.PROLOG}/"): digest(path) for path in files}
