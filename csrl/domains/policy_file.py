"""Open a rule list in a Prolog file, under the cost and the settings that the file states."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from csrl.common.arguments import check_cost
from csrl.common.errors import CsrlError
from csrl.common.files import read_text
from csrl.domains import library
from csrl.domains.given import Tests
from csrl.domains.prolog.engine import Engine
from csrl.domains.registry import Domain
from csrl.policies.migration import terms_in_heading
from csrl.policies.model import Model, Training


def open_policy_file(
    name: str | Path,
    domain: Any,
    tests: Tests,
    settings: Mapping[str, object] | None,
    **engine: Any,
) -> tuple[Model, Domain]:
    path = library.locate("policy", name)
    text = read_text(path)
    old_cost, stored = terms_in_heading(text)
    if not domain:
        raise CsrlError(f"{name} is a rule list in Prolog, so name its domain with --domain.")
    if "setting" in text:  # the domain may need the file's settings to load at all
        with closing(Engine()) as bare:
            stored.update(bare.call("policy_terms", str(path))["settings"])
    loaded = Domain(domain, tests, settings, stored=stored, **engine)
    terms = loaded.policy_terms(path)  # again, with the domain's operators
    loaded = loaded.with_stored(stored | terms.settings)
    costs = (terms.cost, old_cost, loaded.facts.default_cost)
    cost = check_cost(next(each for each in costs if each is not None))
    rules = loaded.read_rules(path)
    return Model(cost=cost, origin=loaded.origin, policy=rules, training=Training("hand")), loaded
