"""The names of saved runs and models, so that only those whose inputs changed are made again.

A name is a hash of a key from inputs.py and of the files that were read on first use. Only running
shows which files those are, so the folder keeps a list of them. If that list is lost or out of
date, the name matches no saved run, and the run is repeated.
"""

from pathlib import Path

from csrl.domains import library
from csrl.sweeps.folder import Folder
from csrl.sweeps.inputs import KeyedRun, fingerprint
from csrl.sweeps.job import Digests, digests_of


class Names:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._digests: dict[str, str] = {}

    def of_run(self, each: KeyedRun) -> str:
        return self._name(each, each.key)

    def of_model(self, each: KeyedRun) -> str:
        return self._name(each, each.model_key)

    def _name(self, each: KeyedRun, key: str) -> str:
        read = self.read(each, key)
        return fingerprint(key, [*read.values()]) if read else key

    def read(self, each: KeyedRun, key: str) -> Digests:
        """What the run or model with this key last read on first use, with today's digests."""
        return {path: self._digest(path) for path in self._folder.reads(_list_name(each, key))}

    def note(self, each: KeyedRun, key: str, read: Digests) -> None:
        if read or self.read(each, key):
            self._folder.save_reads(_list_name(each, key), list(read))

    def differing(self, read: Digests) -> list[str]:
        """The files whose content in a run was not what this sweep first saw."""
        return [path for path in read if read[path] != self._digest(path)]

    def _digest(self, path: str) -> str:
        """The file's digest when the sweep first saw it, so that all runs have the same inputs."""
        if path not in self._digests:
            self._digests[path] = digests_of([library.PROLOG / path]).get(path, "missing")
        return self._digests[path]


def _list_name(each: KeyedRun, key: str) -> str:
    """The paths that a run reads may depend on the working folder, so the name includes it."""
    recipe = each.run.recipe
    return fingerprint(key, recipe.domain, recipe.tests, [*each.rival_digests], str(Path.cwd()))
