"""Open a model or a policy file together with the domain that runs it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from csrl.common.arguments import check_cost, check_path, check_type
from csrl.common.errors import CsrlError, log
from csrl.common.files import digest
from csrl.domains import library
from csrl.domains.domain import Domain, locate_tests
from csrl.domains.prolog.policy_file import open_policy_file
from csrl.domains.table.domain import TableDomain
from csrl.policies.model import Model, Origin, Source
from csrl.policies.tree import Tree


def open_model(
    name: str | Path,
    domain: str | Path | None = None,
    tests: Iterable[str | Path] = (),
    settings: Mapping[str, object] | None = None,
    *,
    budget: float | None = None,
    **engine: Any,
) -> tuple[Model, Domain]:
    """Open a model with its domain. A user's file loads only if the caller names it.

    `engine` holds Domain's `backend` and `inference_limit`.
    """
    name = check_path("the model", name)
    domain = None if domain is None else check_path("the domain", domain)
    budget = None if budget is None else check_cost(budget, "the budget")
    if library.is_policy_file(name):
        model, loaded = open_policy_file(name, domain, tests, settings, **engine)
    else:
        model = Model.load(name)
        first, *others = _match_files(name, model.origin, domain, tests)
        if model.origin.table:
            loaded = TableDomain(domain or "", others, settings, **engine)
        else:
            loaded = Domain(first, others, settings, stored=model.origin.settings, **engine)
        loaded = loaded.for_model(model.origin)
        _report_changes(loaded, model.origin, str(name))
    if budget is not None:
        if isinstance(model.policy, Tree):
            raise CsrlError(f"{name} is a tree, which cannot keep to a budget. Revise it first.")
        model.policy.budget = budget
    try:
        loaded.use(model.policy)
    except CsrlError as error:
        raise CsrlError(f"{name} is refused: {error}") from None
    return model, loaded


@contextmanager
def set_for(domain: Domain, model: Model) -> Iterator[Domain]:
    """The domain with the model's settings, except for those that the caller gave."""
    check_type("the domain", domain, Domain, "a csrl.Domain")
    check_type("the model", model, Model, "a csrl.Model")
    _report_changes(domain, model.origin, "the model")
    fitted = domain.for_model(model.origin)
    with nullcontext() if fitted is domain else fitted:
        yield fitted


def open_models(names: Sequence[str], **options: Any) -> list[tuple[Model, Domain]]:
    """Models to compare. All are checked before any runs, and their engines start again on use."""
    opened = []
    for name in names:
        opened.append(open_model(name, **options))
        domain = opened[-1][1]
        if len(names) > 1:
            domain.close()
        first = opened[0][1]
        if domain.path != first.path:
            raise CsrlError(
                f"{name} and {names[0]} are for different domains. Evaluate each alone."
            )
        for setting, value in first.settings.items():
            if (own := domain.settings.get(setting, value)) != value:
                log.warning(
                    f"{name} has {setting}={own} and {names[0]} has {setting}={value}, so they "
                    "meet different episodes. Use --set to compare them alike."
                )
    return opened


def _match_files(
    name: str | Path, origin: Origin, domain: str | Path | None, tests: Iterable[str | Path]
) -> list[Path]:
    """The domain and the tests files to load, in the order of training."""
    spare = locate_tests(tests)
    given = library.locate("domain", domain) if domain else _built_in("domain", origin.domain)
    # A model holds all that it needs of a table.
    matched = [(origin.domain, given or (Path() if origin.table else None))]
    for source in origin.tests:
        path = _built_in("tests", source) or _find(source, spare)
        matched.append((source, path))
        spare = [other for other in spare if other != path]
    missing = [
        f"--{'tests' if position else 'domain'} {source.name}"
        for position, (source, path) in enumerate(matched)
        if path is None
    ]
    if missing:
        raise CsrlError(f"{name} needs the files that it was trained with: {' '.join(missing)}")
    return [*(path for _, path in matched if path), *spare]


def _find(source: Source, paths: Sequence[Path]) -> Path | None:
    """The path that has the source's content, or else the one that has its name."""
    same = [path for path in paths if source.digests.get(source.name) == digest(path)]
    return next(iter(same + [path for path in paths if path.name == source.name]), None)


def _built_in(kind: str, source: Source) -> Path | None:
    return library.BUILT_IN[kind].get(source.name) if source.built_in else None


def _report_changes(domain: Domain, origin: Origin, name: str) -> None:
    """Warn once of each file that is not as the model was trained with."""
    changes = [] if origin.table else list(_changes(origin.domain, domain.path))
    for source in origin.tests:
        if path := _find(source, domain.test_paths):
            changes += _changes(source, path)
    if (built_in := _built_in("domain", origin.domain)) and _is_edited_copy(domain, built_in):
        changes.append(f"{domain.path.name} differs from the built-in {origin.domain.name}")
    for change in changes:
        if change not in domain.reported:
            domain.reported.add(change)
            log.warning(f"{change}, so {name} now runs on other files than it was trained with.")


def _is_edited_copy(domain: Domain, built_in: Path) -> bool:
    return domain.path != built_in and any(_changes(domain.origin.domain, built_in))


def _changes(source: Source, path: Path) -> Iterator[str]:
    for relative, expected in source.digests.items():
        file = path if relative == source.name else path.parent / relative
        if not file.is_file():
            yield f"{relative} has gone missing"
        elif digest(file) != expected:
            yield f"{relative} has changed"
