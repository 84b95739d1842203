"""Open a model or a policy file together with the domain that runs it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from csrl import library
from csrl.domain import Domain
from csrl.errors import CsrlError, log
from csrl.files import digest, read_text
from csrl.policies.model import Model, Origin, Source, Training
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
    """A model is data: of the user's files, only those named here are loaded.

    `engine` holds Domain's `backend` and `inference_limit`.
    """
    if library.is_policy_file(name):
        path = library.locate("policy", name)
        read_text(path)  # for its clear errors
        if not domain:
            raise CsrlError(f"{name} is written by hand, so name its domain with --domain.")
        loaded = Domain(domain, tests, settings, **engine)
        rules, cost = loaded.read_rules(path), loaded.facts.default_cost
        model = Model(cost=cost, origin=loaded.origin, policy=rules, training=Training("hand"))
    else:
        model = Model.load(name)
        first, *others = _match_files(name, model.origin, domain, tests)
        loaded = Domain(first, others, settings, stored=model.origin.settings, **engine)
    if budget is not None:
        if isinstance(model.policy, Tree):
            raise CsrlError(f"{name} is a tree, which cannot keep to a budget. Revise it first.")
        model.policy.budget = budget
    try:
        loaded.use(model.policy)
    except CsrlError as error:
        raise CsrlError(f"{name} is refused: {error}") from None
    return model, loaded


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
        for setting, value in first.origin.settings.items():
            if (own := domain.origin.settings.get(setting, value)) != value:
                log.warning(
                    f"{name} has {setting}={own} and {names[0]} has {setting}={value}, so they "
                    "meet different episodes. Use --set to compare them alike."
                )
    return opened


def _match_files(
    name: str | Path, origin: Origin, domain: str | Path | None, tests: Iterable[str | Path]
) -> list[Path]:
    """The domain and the tests files to load, in the order of training."""
    spare = [library.locate("tests", file) for file in tests]
    given = library.locate("domain", domain) if domain else _built_in("domain", origin.domain)
    matched = [(origin.domain, given)]
    for source in origin.tests:
        same = [path for path in spare if source.digests.get(source.name) == digest(path)]
        named = [path for path in spare if path.name == source.name]
        path = _built_in("tests", source) or next(iter(same + named), None)
        matched.append((source, path))
        spare = [other for other in spare if other != path]
    missing = [
        f"--{'tests' if position else 'domain'} {source.name}"
        for position, (source, path) in enumerate(matched)
        if path is None
    ]
    if missing:
        raise CsrlError(f"{name} needs the files that it was trained with: {' '.join(missing)}")
    found = [(source, path) for source, path in matched if path]
    for source, path in found:
        for change in _changes(source, path):
            log.warning(f"{change} since {name} was trained.")
    return [*(path for _, path in found), *spare]


def _built_in(kind: str, source: Source) -> Path | None:
    return library.BUILT_IN[kind].get(source.name) if source.built_in else None


def _changes(source: Source, path: Path) -> Iterator[str]:
    for relative, expected in source.digests.items():
        file = path if relative == source.name else path.parent / relative
        if not file.is_file():
            yield f"{relative} has gone missing"
        elif digest(file) != expected:
            yield f"{relative} has changed"
