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
from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases, infer_schema, read_values
from csrl.domains.table.roles import read_roles
from csrl.domains.table.running import Protocol, Run
from csrl.domains.table.sheet import Sheet
from csrl.domains.table.terms import Terms
from csrl.domains.table.typed_files import MOST_ROWS
from csrl.learners.options import learner_options
from csrl.learners.tables.training import train_on_cases
from csrl.policies.model import Training
from csrl.policies.origin import Origin, Source

with needs_extra("tables", "CostSensitiveClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data


class InputError(CsrlError, ValueError):
    """Bad input. csrl's callers catch CsrlError, and scikit-learn's catch ValueError."""


class CostSensitiveClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A protocol that reads a column only where that saves more in penalties than its price.

    `prices` is a mapping from columns, a price list's file, one number for all, or None for free.
    The columns of an array are named x0, x1, and so on. `penalty` is the price of any wrong answer,
    or a file. `budget` caps the bill of one case. With a `sensitivity`, it is the cheapest
    protocol that finds that share of the class `positive`. After `fit`, `model_` is a csrl.Model.
    """

    def __init__(
        self,
        prices: Any = None,
        penalty: Any = None,
        budget: float | None = None,
        max_rules: int | None = None,
        random_state: int | None = 0,
        positive: Any = None,
        sensitivity: float | None = None,
    ) -> None:
        self.prices, self.penalty, self.budget = prices, penalty, budget
        self.max_rules, self.random_state = max_rules, random_state
        self.positive, self.sensitivity = positive, sensitivity

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with _as_input_error():
            target = str(getattr(y, "name", None) or "y")
            cells, y = validate_data(self, _plain(X), y, dtype=None, ensure_all_finite=False)
            check_classification_targets(y)
            weights = _checked_weights(sample_weight, len(y))
            if weights is not None and not (weights % 1).any() and weights.sum() <= MOST_ROWS:
                # In scikit-learn a whole weight means so many copies of the row.
                rows = np.repeat(np.arange(len(y)), weights.astype(int))
                cells, y, weights = cells[rows], y[rows], None
            self.classes_, truth = np.unique(y, return_inverse=True)
            given = {"budget": self.budget, "max_rules": self.max_rules}
            given = {name: value for name, value in given.items() if value is not None}
            checked = learner_options("direct", given)
            seed = check_whole("random_state", self.random_state or 0)
            training = Training("direct", seed, {name: getattr(checked, name) for name in given})
            sheet, counts = self._sheet(cells), Counter(map(str, self.classes_[np.sort(truth)]))
            penalty = 1 if self.penalty is None and self.sensitivity is None else self.penalty
            terms = {"prices": self.prices, "penalty": penalty, "positive": self.positive}
            stated = Terms.checked(terms | {"sensitivity": self.sensitivity})
            schema = infer_schema(sheet, None, y.tolist(), counts, stated)
            by_role = read_roles(sheet, schema.own_roles, range(len(y)))
            schema = structs.replace(schema, target=target)
            cases = Cases(schema, read_values(sheet, schema).values, truth, by_role)
            cases = (cases if weights is None else _weighted(cases, weights)).for_training()
        origin = Origin(Source("a data frame", False), [], {}, [0], cases.schema)
        model = train_on_cases(cases, origin, 1.0, training, validate=False)
        self.model_ = Model.of(model)
        self.model_.origin = structs.replace(
            origin, table=structs.replace(cases.schema, roles=schema.roles)
        )
        run = Protocol(model.policy, cases.schema).run(cases)
        # By rule, answer and class. One imagined case keeps a small rule from claiming certainty.
        shape = model.policy.size, len(schema.answers), len(schema.classes)
        self.outcomes_ = np.full(shape, 1 / len(schema.classes))
        np.add.at(self.outcomes_, (run.rules, run.answers, truth), cases.weights)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The classes' shares among the training cases that got the same answer by the same rule.

        Where penalties differ, the answer need not be the likeliest class.
        """
        run = self._run(X)
        outcomes = self.outcomes_[run.rules, run.answers]
        return outcomes / outcomes.sum(axis=1, keepdims=True)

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


def _checked_weights(given: Any, rows: int) -> Floats | None:
    if given is None:
        return None
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,) or (weights < 0).any() or not weights.any():
        raise CsrlError(
            "sample_weight needs a weight for each row, none negative and not all zero."
        )
    return weights


def _weighted(cases: Cases, weights: Floats) -> Cases:
    roles = structs.replace(cases.schema.own_roles, weight="sample_weight")
    by_role = cases.by_role | {roles.weight: weights}
    return Cases(structs.replace(cases.schema, roles=roles), cases.values, cases.truth, by_role)


def _plain(X: Any) -> Any:
    """Replace pandas's missing values by None, without converting columns to one type."""
    return X.astype(object).where(X.notna(), None) if hasattr(X, "notna") else X


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (CsrlError, ValueError) as error:
        raise InputError(str(error)) from None
