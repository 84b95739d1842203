"""csrl beside CART and STreeD on tables. Run `python -m csrl.experiments.tables --help`.

Row i is in fold i mod 5. Each rival is tuned by cross-validation inside the training folds, sees a
blank as the typical value, and pays for a column once a case, as csrl does.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import click
import numpy as np
from scipy.special import expit
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from csrl.common.statistics import Floats
from csrl.domains.table.cases import Cases
from csrl.domains.table.domain import TableDomain
from csrl.domains.table.evaluation import estimate
from csrl.domains.table.running import Protocol
from csrl.domains.table.tests import plain_tests
from csrl.learners.direct.config import Config
from csrl.learners.tables.fitting import fit_protocol
from csrl.learners.tables.sensitivity import protocols
from csrl.learners.tables.smoothing import design_matrix
from csrl.learners.tables.training import cross_validate
from csrl.policies.schema import Column, Schema

Costs = Callable[[Cases], Floats]
"""What a trained method costs on each case."""


def make_cases(values: Floats, truth: Any, prices: Any, penalty: float) -> Cases:
    classes = tuple(map(str, range(truth.max() + 1)))
    columns = tuple(Column(f"x{i}", float(price)) for i, price in enumerate(prices))
    penalties = tuple(tuple(penalty * (a != c) for a in classes) for c in classes)
    return Cases(Schema("y", columns, {}, classes, classes, penalties), values, truth.astype(int))


def bundled() -> Iterator[tuple[str, Cases]]:
    """These tables have no prices, so each column gets a made-up one between 1 and 30."""
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        values, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
        truth = truth > np.median(truth) if name == "diabetes" else truth
        random = np.random.default_rng(0)
        prices = np.exp(random.uniform(0, np.log(30), values.shape[1])).round(2)
        holed = np.where(random.random(values.shape) < 0.25, np.nan, values)
        yield f"{name}, penalty 500", make_cases(values, truth + 0, prices, 500.0)
        yield f"{name}, a quarter blank, penalty 200", make_cases(holed, truth + 0, prices, 200.0)


def made_up(rows: int, random: np.random.Generator) -> Cases:
    """A cheap rough reading, a dear good one and a useless one, with some blanks."""
    risk, noise = random.normal(size=rows), random.normal(size=(rows, 3))
    values = (risk[:, None] * [1, 1, 0] + noise * [1.2, 0.3, 1]).round(2)
    values[random.random(values.shape) < 0.1] = np.nan
    return make_cases(values, (random.random(rows) < expit(3 * risk - 1)) + 0, [1, 12, 3], 150.0)


def csrl_costs(cases: Cases, seed: int = 0) -> Costs:
    most = max(Config().max_rules, 2 * len(cases.schema.answers))
    protocol = Protocol(fit_protocol(cases, Config(1.0, max_rules=most, seed=seed)), cases.schema)

    def costs(new: Cases) -> Floats:
        run = protocol.run(new)
        return run.prices + np.array(new.schema.penalties)[new.truth, run.answers]

    return costs


def walk(root: Any, step: Callable[..., Any], tests: Any, cases: Cases) -> Floats:
    """The costs of a tree. `step` gives a node's test and its two children, or else its answer."""
    holds, costs = np.column_stack([test.holds(cases.filled) for test in tests]), []
    for row, truth in zip(holds, cases.truth, strict=True):
        node, read = step(root), []
        while isinstance(node, tuple):
            read += tests[node[0]].columns
            node = step(node[1 + int(row[node[0]])])
        bill = sum(price for _, price in cases.schema.keys(read))
        costs.append(bill + cases.schema.penalties[truth][node])
    return np.array(costs)


def cart(cases: Cases, depth: int, leaf: int) -> Costs:
    """Grown blind to prices, and pruned wherever a branch costs more than it saves."""
    tests, schema = list(plain_tests(cases.schema, cases.values)), cases.schema
    holds = np.column_stack([test.holds(cases.filled) for test in tests])
    grown = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf, random_state=0)
    tree, penalties = grown.fit(holds, cases.truth).tree_, np.array(schema.penalties)

    def prune(node: int, rows: Any, read: tuple[int, ...]) -> tuple[float, Any]:
        stop = penalties[cases.truth[rows]].sum(axis=0)
        stop = stop + rows.sum() * sum(price for _, price in schema.keys(read))
        if (test := tree.feature[node]) >= 0:
            read += tests[test].columns
            low, no = prune(tree.children_left[node], rows & ~holds[:, test], read)
            high, yes = prune(tree.children_right[node], rows & holds[:, test], read)
            if low + high < stop.min():
                return low + high, (test, no, yes)
        return stop.min(), int(stop.argmin())

    return partial(walk, prune(0, np.ones(len(cases), bool), ())[1], lambda node: node, tests)


def streed(cases: Cases, depth: int) -> Costs:
    """The tree of this depth that costs least on the training cases."""
    from pystreed import CostSpecifier, FeatureCostSpecifier, STreeDCostSensitiveClassifier

    schema, specifiers = cases.schema, []
    tests = sorted(plain_tests(schema, cases.values), key=lambda test: test.columns)
    for place, column in enumerate(schema.columns):
        if own := [i for i, test in enumerate(tests) if test.columns == (place,)]:
            whole, group = sum(p for _, p in schema.keys([place])), ";".join(column.needs)
            group = group or column.name
            specifiers.append(FeatureCostSpecifier(whole, column.price, group, own[0], own[-1]))
    holds = np.column_stack([test.holds(cases.filled) for test in tests]).astype(int)
    specifier = CostSpecifier([list(row) for row in schema.penalties], specifiers)
    model = STreeDCostSensitiveClassifier(max_depth=depth, time_limit=20)
    model.fit(holds, cases.truth, specifier)

    def step(node: Any) -> Any:
        return (
            node.label if node.is_leaf_node() else (node.feature, node.left_child, node.right_child)
        )

    return partial(walk, model.get_tree(), step, tests)


def held_out(learn: Callable[[Cases], Costs], cases: Cases, folds: int = 5) -> float:
    total = 0.0
    for fold in range(folds):
        held = np.arange(len(cases)) % folds == fold
        rest = cases.take(~held).for_training()
        total += learn(rest)(replace(cases.take(held), schema=rest.schema)).sum()
    return total / len(cases)


def tuned(choices: list[Any], cases: Cases) -> Costs:
    return min(choices, key=lambda learn: held_out(learn, cases, 3))(cases)


METHODS: dict[str, Callable[[Cases], Costs]] = {
    "csrl": csrl_costs,
    "CART": partial(tuned, [partial(cart, depth=d, leaf=n) for d in (1, 2, 3, 5) for n in (3, 15)]),
    "STreeD": partial(tuned, [partial(streed, depth=depth) for depth in (1, 2, 3)]),
}


@click.group()
def main() -> None:
    warnings.simplefilter("ignore", UserWarning)  # scikit-learn's, about tiny tables


@main.command()
@click.option(
    "--method", "methods", multiple=True, type=click.Choice(METHODS), default=list(METHODS)
)
@click.option("--table", nargs=4, metavar="CSV TARGET PRICES PENALTY", help="A table of your own.")
@click.option("--seed", default=0, help="Of csrl.")
def rivals(methods: list[str], table: list[str] | None, seed: int) -> None:
    """The cost a case on the tables that scikit-learn bundles, and the seconds of one fit."""
    tables, learners = list(bundled()), METHODS | {"csrl": partial(csrl_costs, seed=seed)}
    if table:
        own = TableDomain(table[0], target=table[1], prices=table[2], penalty=table[3])
        tables = [(table[0], own.cases)]
    csrl_costs(made_up(50, np.random.default_rng(0)).for_training())  # loads the compiled code
    for name, cases in tables:
        cells = [name]
        for method in methods:
            began, cost = time.process_time(), held_out(learners[method], cases)
            cells.append(f"{method} {cost:.2f} ({(time.process_time() - began) / 5:.1f} s)")
        click.echo(" | ".join(cells))


@main.command()
@click.option("--tries", default=100)
@click.option("--rows", default=150)
@click.option("--copies", default=1, help="Each case has from one row to so many.")
def coverage(tries: int, rows: int, copies: int) -> None:
    """How often the 95% interval holds the protocol's cost on 100,000 new cases."""
    covered = 0
    for seed in range(tries):
        random = np.random.default_rng(seed)
        cases = made_up(rows, random)
        if copies > 1:
            cases = cases.take(np.repeat(np.arange(rows), random.integers(copies, size=rows) + 1))
        cases = cases.for_training()
        seen = cross_validate(cases, Config(1.0))
        true = csrl_costs(cases)(replace(made_up(100_000, random), schema=cases.schema)).mean()
        covered += abs(seen.cost_per_case - true) <= seen.margin
    click.echo(f"{covered} of {tries} intervals cover the true cost")


@main.command()
@click.argument("table", nargs=3, metavar="CSV TARGET PRICES")
@click.option("--asked", default=0.9)
@click.option("--splits", default=20)
def sensitivity(table: list[str], asked: float, splits: int) -> None:
    """Means on the held-out 30% of random splits, beside a logistic regression on all columns.

    Its threshold finds the same share of the positives, by cross-validation on the other 70%.
    """
    cases = TableDomain(table[0], target=table[1], prices=table[2], sensitivity=asked).cases
    splitter, rows = StratifiedShuffleSplit(splits, test_size=0.3, random_state=0), []
    for seed, (learned, held) in enumerate(splitter.split(cases.values, cases.truth)):
        rest = cases.take(learned).for_training()
        schema, new = rest.schema, replace(cases.take(held), schema=rest.schema)
        run = Protocol(protocols(rest, Config(1.0, seed=seed), None, [asked])[0], schema).run(new)
        inputs, later = (design_matrix(schema, each.filled) for each in (rest, new))
        ill, linear = (
            rest.truth == schema.positive,
            make_pipeline(StandardScaler(), LogisticRegression()),
        )
        risks = cross_val_predict(linear, inputs, ill, method="predict_proba")[ill, 1]
        alarms = linear.fit(inputs, ill).predict_proba(later)[:, 1] >= np.quantile(risks, 1 - asked)
        bill = np.full(len(new), sum(price for _, price in schema.keys(schema.places.values())))
        answers = (alarms == schema.positive).astype(np.intp)
        seen = estimate(new, run.answers, run.prices, 1), estimate(new, answers, bill, 1)
        rows.append([(each.sensitivity, each.specificity, each.tests) for each in seen])
    for name, means in zip(("csrl", "regression"), np.array(rows).mean(axis=0), strict=True):
        click.echo(
            "{} | sensitivity {:.3f} | specificity {:.3f} | bill {:.2f}".format(name, *means)
        )


@main.command()
def scale() -> None:
    """The seconds of one fit and its cost on new cases, as the rows grow."""
    random = np.random.default_rng(0)
    csrl_costs(made_up(50, random).for_training())  # loads the compiled code
    new = made_up(200_000, random)
    for rows in (100, 1000, 10_000, 100_000):
        cases, began = made_up(rows, random).for_training(), time.process_time()
        costs, seconds = csrl_costs(cases), time.process_time() - began
        cost = costs(replace(new, schema=cases.schema)).mean()
        click.echo(f"{rows:,} rows | {seconds:.2f} s | {cost:.2f} a case")


if __name__ == "__main__":
    main()
