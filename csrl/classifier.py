"""Learning from a table, as a scikit-learn classifier."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from csrl.api.model import Model
from csrl.common.arguments import check_whole
from csrl.common.errors import CsrlError, needs_extra
from csrl.domains.table.cases import Cases, infer_schema, read_values
from csrl.domains.table.running import Protocol, Run
from csrl.domains.table.sheet import Sheet
from csrl.learners.options import learner_options
from csrl.learners.tables.training import train_on_cases
from csrl.policies.model import Training
from csrl.policies.origin import Origin, Source

with needs_extra("tables", "CostSensitiveClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data


class InputError(CsrlError, ValueError):
    """Bad input. csrl's callers catch CsrlError, and scikit-learn's catch ValueError."""


class CostSensitiveClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A protocol that reads a column only where that saves more in penalties than its price.

    `prices` is a mapping from columns, a price list's file, one number for all, or None for free.
    The columns of an array are named x0, x1, and so on. `penalty` is the price of any wrong answer,
    or a file. `budget` caps the bill of one case. After `fit`, `model_` is a csrl.Model.
    """

    def __init__(
        self,
        prices: Any = None,
        penalty: Any = 1,
        budget: float | None = None,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.prices, self.penalty, self.budget = prices, penalty, budget
        self.max_rules, self.random_state = max_rules, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        with _as_input_error():
            target = str(getattr(y, "name", None) or "y")
            cells, y = validate_data(self, _plain(X), y, dtype=None, ensure_all_finite=False)
            check_classification_targets(y)
            self.classes_, truth = np.unique(y, return_inverse=True)
            given = {"budget": self.budget, "max_rules": self.max_rules}
            given = {name: value for name, value in given.items() if value is not None}
            checked = learner_options("direct", given)
            seed = check_whole("random_state", self.random_state or 0)
            training = Training("direct", seed, {name: getattr(checked, name) for name in given})
            sheet, counts = self._sheet(cells), Counter(map(str, self.classes_[np.sort(truth)]))
            schema = infer_schema(sheet, None, y.tolist(), counts, self.prices, self.penalty)
            schema = structs.replace(schema, target=target)
            cases = Cases(schema, read_values(sheet, schema).values, truth).for_training()
        origin = Origin(Source("a data frame", False), [], {}, [0], cases.schema)
        self.model_ = Model.of(train_on_cases(cases, origin, 1.0, training, validate=False))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """An answer that is no class, such as `refer`, is given as text."""
        answers = self._run(X).answers
        assert self.model_.origin.table
        if others := self.model_.origin.table.answers[len(self.classes_) :]:
            return np.array([*self.classes_, *others], object)[answers]
        return self.classes_[answers]

    def predict_price(self, X: Any) -> NDArray[np.float64]:
        """What the tests of each case cost."""
        return self._run(X).prices

    def _run(self, X: Any) -> Run:
        check_is_fitted(self, "model_")
        assert self.model_.origin.table
        protocol = Protocol(self.model_.policy, self.model_.origin.table)
        with _as_input_error():
            cells = validate_data(self, _plain(X), dtype=None, ensure_all_finite=False, reset=False)
            return protocol.run(read_values(self._sheet(cells), protocol.schema, protocol.columns))

    def _sheet(self, cells: NDArray[Any]) -> Sheet:
        """Convert the cells to text, so that a data frame is read as its CSV file would be."""
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(cells.shape[1])])
        columns = [["" if v is None else str(v).strip() for v in c.tolist()] for c in cells.T]
        return Sheet("X", list(names), columns, range(len(cells)), unit="row", is_typed=True)


def _plain(X: Any) -> Any:
    """Replace pandas's missing values by None, without converting columns to one type."""
    return X.astype(object).where(X.notna(), None) if hasattr(X, "notna") else X


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (CsrlError, ValueError) as error:
        raise InputError(str(error)) from None
