"""A model as users hold it: it can also act, draw itself, and be saved and loaded."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import asdict

from csrl.common.arguments import check_path
from csrl.common.errors import CsrlError
from csrl.common.files import read_text, write_text
from csrl.domains.library import is_protocol_file
from csrl.policies.migration import read_model
from csrl.policies.model import Model as ModelData

if TYPE_CHECKING:
    from csrl.domains.domain import Domain


class Model(ModelData):
    """The public `csrl.Model`. Lower layers use its base class, which holds only the data."""

    @classmethod
    def of(cls, model: ModelData, domain: "Domain | None" = None) -> Self:
        """Wrap a model's data. The domain is kept for `act`, and is never saved."""
        live = cls(**asdict(model))
        vars(live)["domain"] = domain
        return live

    @classmethod
    def load(cls, path: str | Path) -> Self:
        if is_protocol_file(check_path("the file", path)):
            from csrl.domains.opening import load_model  # which is slow to import

            return cls.of(load_model(path))
        return cls.from_json(read_text(Path(path)), str(path))

    @classmethod
    def from_json(cls, text: str, name: str = "the text") -> Self:
        return cls.of(read_model(text, name))

    def save(self, path: str | Path) -> None:
        output = Path(check_path("the file", path))
        self.origin.check_not_named(output)
        write_text(output, self.with_own_figures().to_json())

    def _repr_html_(self) -> str:
        """The HTML that a notebook shows for the model."""
        from csrl.views.formats import embedded

        return embedded(self)

    def act(self, observation: Any, mask: Any = None, tests: Any = ()) -> Any:
        """The action for an observation, the answer for a row, or the action in a typed state.

        A model from `train`, `revise` or `open_model` has its tests. One from `load` needs any
        that a user wrote as `tests`: functions, in a list or by name.
        """
        if self.origin.spaces and self.origin.spaces.remembers:
            raise CsrlError("the policy has a memory. Use model.agent(), anew for each episode.")
        domain, module = vars(self).get("domain"), self._exported()
        if tests and not isinstance(tests, Mapping):
            from csrl.domains.functions import mark_of, marked

            tests = {mark_of(marked(each)).name: each for each in tests}
        lacking = [name for name in module.TESTS if name not in tests] if module else []
        if module and not lacking:
            try:
                if self.origin.table:
                    return module.predict(observation, tests)
                return module.act(observation, mask, tests)
            except (LookupError, TypeError, ValueError) as error:
                raise CsrlError(f"cannot act on {observation!r}: {error!r}") from error
        if domain:
            return domain.act(self.policy, observation, mask)
        cure = f"Give {', '.join(lacking)} in `tests`, or open" if lacking else "Open"
        raise CsrlError(f"the model needs its tests to act. {cure} it with csrl.open_model.")

    def agent(self, tests: Mapping[str, Any] | None = None) -> Any:
        """For a model that remembers, the exported `Agent`, for one episode."""
        if not (
            self.origin.spaces and self.origin.spaces.remembers and (module := self._exported())
        ):
            raise CsrlError("only a model that was trained with remember has an agent. Use act.")
        return module.Agent(tests)

    def _exported(self) -> ModuleType | None:
        """The Python export, cached until the policy changes. None if the policy needs Prolog."""
        held = vars(self)
        if held.get("exported") != self.policy:
            from csrl.export.python import as_module

            held["exported"], held["module"] = copy(self.policy), as_module(self)
        return held["module"]
