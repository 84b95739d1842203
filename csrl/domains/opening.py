"""Open a model or a policy file together with the domain that runs it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from csrl.common.errors import CsrlError, log
from csrl.common.files import digest, read_text
from csrl.domains import library
from csrl.domains.functions import Function, is_python
from csrl.domains.given import Tests, locate_tests
from csrl.domains.policy_file import open_policy_file
from csrl.domains.registry import Domain, door_for, door_of
from csrl.logic.literals import teachers_in
from csrl.policies.migration import read_model
from csrl.policies.model import Model
from csrl.policies.origin import Origin, Source
from csrl.policies.tree import Tree


def open_model(
    name: str | Path,
    domain: str | Path | Function | None,
    tests: Tests,
    settings: Mapping[str, object] | None,
    budget: float | None,
    **engine: Any,
) -> tuple[Model, Domain]:
    """Open a model and its domain. A user's file is loaded only if the caller names it."""
    if not library.is_whole_model(name):
        model, loaded = open_policy_file(name, domain, tests, settings, **engine)
    else:
        model = load_model(name)
        origin = model.origin
        first, *others = _match_files(name, model, domain, tests)
        door = door_for(domain) if domain else door_of(origin)
        loaded = door(first, others, settings, stored=origin.settings, origin=origin, **engine)
        loaded = loaded.for_model(origin)
        model = model.without_figures() if report_changes(loaded, origin, str(name)) else model
    if budget is not None:
        if isinstance(model.policy, Tree):
            raise CsrlError(f"{name} is a tree, which cannot keep to a budget. Revise it first.")
        model.policy.budget = budget
    try:
        loaded.use(model.policy)
    except CsrlError as error:
        raise CsrlError(f"{name} is refused: {error}") from None
    loaded.adopt(model)
    return model.with_own_figures(), loaded


def load_model(name: str | Path) -> Model:
    if library.is_protocol_file(name):
        from csrl.domains.table.protocol_file import read_protocol

        return read_protocol(Path(name))
    return read_model(read_text(Path(name)), str(name))


def _match_files(
    name: str | Path, model: Model, domain: str | Path | Function | None, tests: Tests
) -> list[Any]:
    """The domain and the tests to load, in the order of training."""
    origin, spare = model.origin, locate_tests(tests)
    asked = sorted({each.label.text for each in teachers_in(model.policy.literals())})
    missing = []
    found: list[Any] = []
    if domain:
        found = [domain if callable(domain) else library.locate("domain", domain)]
    elif (default := door_of(origin).built_in(origin.domain)) is not None:
        found = [default]
    else:
        missing = [f"--domain {origin.domain.name}"]
    # A function may have moved into a file, or out of one.
    has_python = any(callable(each) or is_python(each) for each in spare)
    for source in origin.tests:
        paths = [each for each in spare if isinstance(each, Path)]
        built_in = library.BUILT_IN["tests"].get(source.name) if source.built_in else None
        if path := built_in or _find(source, paths):
            found.append(path)
            spare = [other for other in spare if other != path]
        elif not (has_python and source.is_python) and (asked or not source.only_teaches):
            missing.append(f"--tests {source.name}")
    if missing:
        functions = " A name with () is a Python function." * ("()" in "".join(missing))
        asks = f"asks the teacher {', '.join(asked)}, and " * bool(asked)
        raise CsrlError(
            f"{name} {asks}needs the files that it was trained with: {' '.join(missing)}{functions}"
        )
    return [*found, *spare]


def _find(source: Source, paths: Sequence[Path]) -> Path | None:
    """The path that has the source's content, or else the one that has its name."""
    same = [path for path in paths if source.digests.get(source.name) == digest(path)]
    return next(iter(same + [path for path in paths if path.name == source.name]), None)


def report_changes(domain: Domain, origin: Origin, name: str) -> bool:
    """Warn once of each file that has changed since training. True if any has."""
    changes = list(_changes(origin.domain, domain.home)) if domain.home else []
    for source in origin.tests:
        if path := _find(source, domain.test_paths):
            changes += _changes(source, path)
    built_in = Domain.built_in(origin.domain)
    original = Path(built_in) if built_in else domain.path
    if domain.path != original and any(_changes(domain.origin.domain, original)):
        changes.append(f"{domain.path.name} differs from the built-in {origin.domain.name}")
    for change in changes:
        if change not in domain.reported:
            domain.reported.add(change)
            log.warning(f"{change}, so {name} now runs on other files than it was trained with.")
    return bool(changes)


def _changes(source: Source, path: Path) -> Iterator[str]:
    for relative, expected in source.digests.items():
        file = path if relative == source.name else path.parent / relative
        if not file.is_file():
            yield f"{relative} has gone missing"
        elif digest(file) != expected:
            yield f"{relative} has changed"
