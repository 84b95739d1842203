"""Open a model or a policy file together with the domain that runs it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from csrl.common.arguments import check_cost, check_path, check_type
from csrl.common.errors import CsrlError, log
from csrl.common.files import digest
from csrl.domains import library
from csrl.domains.domain import Domain
from csrl.domains.functions import Function, is_python
from csrl.domains.given import Tests, check_domain_name, locate_tests
from csrl.domains.prolog.policy_file import open_policy_file
from csrl.domains.table.domain import TableDomain
from csrl.policies.model import Model, Origin, Source
from csrl.policies.tree import Tree


def open_model(
    name: str | Path,
    domain: str | Path | Function | None = None,
    tests: Tests = (),
    settings: Mapping[str, object] | None = None,
    *,
    budget: float | None = None,
    **engine: Any,
) -> tuple[Model, Domain]:
    """Open a model with its domain. A user's file loads only if the caller names it.

    `engine` holds Domain's `backend` and `inference_limit`.
    """
    name = check_path("the model", name)
    domain = domain if domain is None or callable(domain) else check_domain_name(domain)
    budget = None if budget is None else check_cost(budget, "the budget")
    if library.is_policy_file(name):
        model, loaded = open_policy_file(name, domain, tests, settings, **engine)
    else:
        model = Model.load(name)
        origin = model.origin
        first, *others = _match_files(name, origin, domain, tests)
        if origin.table:
            loaded = TableDomain(domain or "", others, settings, **engine)
        else:
            loaded = Domain(
                first, others, settings, stored=origin.settings, origin=origin, **engine
            )
        loaded = loaded.for_model(origin)
        _report_changes(loaded, origin, str(name))
    if budget is not None:
        if isinstance(model.policy, Tree):
            raise CsrlError(f"{name} is a tree, which cannot keep to a budget. Revise it first.")
        model.policy.budget = budget
    try:
        loaded.use(model.policy)
    except CsrlError as error:
        raise CsrlError(f"{name} is refused: {error}") from None
    return model.run_by(loaded), loaded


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
    name: str | Path, origin: Origin, domain: str | Path | Function | None, tests: Tests
) -> list[Any]:
    """The domain and the tests to load, in the order of training."""
    spare = locate_tests(tests)
    missing = []
    if domain:
        found = [domain if callable(domain) else library.locate("domain", domain)]
    elif built_in := Path() if origin.table else _built_in("domain", origin.domain):
        found = [built_in]  # a model holds all that it needs of a table
    else:
        found, missing = [], [f"--domain {origin.domain.name}"]
    # A function may have moved into a file, or out of one.
    has_python = any(callable(each) or is_python(each) for each in spare)
    for source in origin.tests:
        paths = [each for each in spare if isinstance(each, Path)]
        if path := _built_in("tests", source) or _find(source, paths):
            found.append(path)
            spare = [other for other in spare if other != path]
        elif not (has_python and source.name.lower().endswith(("()", ".py"))):
            missing.append(f"--tests {source.name}")
    if missing:
        functions = " A name with () is a Python function." * ("()" in "".join(missing))
        raise CsrlError(
            f"{name} needs the files that it was trained with: {' '.join(missing)}{functions}"
        )
    return [*found, *spare]


def _find(source: Source, paths: Sequence[Path]) -> Path | None:
    """The path that has the source's content, or else the one that has its name."""
    same = [path for path in paths if source.digests.get(source.name) == digest(path)]
    return next(iter(same + [path for path in paths if path.name == source.name]), None)


def _built_in(kind: str, source: Source) -> Path | None:
    if kind == "domain" and source.built_in and source.name.startswith(library.GYM):
        own = resolve_name("csrl.domains.gym.domain:making").is_gymnasiums_own(source.name)
        return Path(source.name) if own else None  # whatever the model claims
    return library.BUILT_IN[kind].get(source.name) if source.built_in else None


def _report_changes(domain: Domain, origin: Origin, name: str) -> None:
    """Warn once of each file that is not as the model was trained with."""
    changes = [] if origin.table else list(_changes(origin.domain, domain.home))
    for source in origin.tests:
        if path := _find(source, domain.test_paths):
            changes += _changes(source, path)
    built_in = None if origin.spaces else _built_in("domain", origin.domain)
    if built_in and _is_edited_copy(domain, built_in):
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
