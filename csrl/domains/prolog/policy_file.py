"""Open a rule list in a Prolog file, under the cost and the settings that the file states."""

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from csrl.common.arguments import check_cost
from csrl.common.errors import CsrlError
from csrl.common.files import read_text
from csrl.domains import library
from csrl.domains.domain import Domain
from csrl.domains.given import Tests
from csrl.domains.prolog.engine import Engine
from csrl.policies.model import Model, Training

OLD_HEADING = re.compile(
    r"^% Rule list for .*? \([a-z ]+, cost ([\d.e+-]+)(.*)\)\n% Load it after the domain", re.M
)
"""Release 0.2.0 exported the cost, and the settings of a built-in domain, only in this comment."""


def open_policy_file(
    name: str | Path,
    domain: Any,
    tests: Tests,
    settings: Mapping[str, object] | None,
    **engine: Any,
) -> tuple[Model, Domain]:
    path = library.locate("policy", name)
    text = read_text(path)
    if not domain:
        raise CsrlError(f"{name} is a rule list in Prolog, so name its domain with --domain.")
    cost, stored = _heading_terms(text)
    if "setting" in text:  # the domain may not even load without them
        with closing(Engine()) as bare:
            stored.update(bare.call("policy_terms", str(path))["settings"])
    loaded = Domain(domain, tests, settings, stored=stored, **engine)
    terms = loaded.call("policy_terms", str(path))  # again, with the domain's operators
    loaded = loaded.with_stored(stored | dict(terms["settings"]))
    rules = loaded.read_rules(path)
    cost = next(c for c in (terms["cost"], cost, loaded.facts.default_cost) if c is not None)
    model = Model(
        cost=check_cost(cost), origin=loaded.origin, policy=rules, training=Training("hand")
    )
    return model, loaded


def _heading_terms(text: str) -> tuple[float | None, dict[str, str]]:
    if not (heading := OLD_HEADING.search(text)):
        return None, {}
    return float(heading[1]), dict(re.findall(r", (\w+)=([\w.-]+)(?=, |$)", heading[2]))
