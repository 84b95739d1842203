"""What the benchmark times: each door's commands, on made-up inputs that no learner was tuned to.

A door writes its inputs into the working folder, at some scale, and gives its commands in order.
A name that ends in "by X" is a peer's way to do the same job.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from csrl.domains.pddl.downward import driver

HERE = Path(__file__).parent
Commands = dict[str, list[str]]


def csrl(line: str, *more: object) -> list[str]:
    return [sys.executable, "-m", "csrl", *line.split(), *map(str, more)]


def python(*lines: str) -> list[str]:
    return [sys.executable, "-c", "\n".join(lines)]


def prolog(scale: int) -> Commands:
    """6 or 60 legal actions."""
    patients, own = 6 * scale, ("--domain", HERE / "triage.pl")
    waiting = ",".join(f"patient({n},{n % 21},pale)" for n in range(patients))
    return {
        "train": csrl(f"train -o m.json --set patients={patients}", HERE / "triage.pl"),
        "evaluate": csrl("evaluate m.json --episodes 5000", *own),
        "explain": csrl(f"explain m.json ward(5,[{waiting}])", *own),
        "diagnose": csrl("diagnose m.json", *own),
        "show": csrl("show m.json"),
        "show a page": csrl("show m.json -o m.html"),
    }


def examples(scale: int) -> Commands:
    """200 or 2,000 baskets of five items."""
    random, lines = np.random.default_rng(0), []
    for basket in range(200 * scale):
        weights, is_glass = random.integers(1, 100, 5), random.random(5) < 0.3
        lines.append(
            f"example(b{basket}, {'breaks' if any(is_glass & (weights > 60)) else 'holds'})."
        )
        for item, (weight, glass) in enumerate(zip(weights, is_glass, strict=True)):
            name = f"i{basket}_{item}"
            lines += [f"item(b{basket}, {name}).", f"weight({name}, {weight})."]
            lines += [f"glass({name})."] * int(glass)
    lines += [
        "test(item(+state, -item)).",
        "test(glass(+item)).",
        "test(weight(+item, -number), [cost(1)]).",
    ]
    Path("baskets.pl").write_text("\n".join(sorted(lines)) + "\n")
    return {
        "train": csrl("train baskets.pl --penalty 100 -o m.json"),
        "evaluate": csrl("evaluate m.json --domain baskets.pl"),
        "predict": csrl("predict m.json baskets.pl"),
    }


def table(scale: int) -> Commands:
    """3,000 or 30,000 rows of 12 columns."""
    random, names = np.random.default_rng(0), [f"x{i}" for i in range(12)]
    values = random.normal(size=(3000 * scale, len(names))).round(2)
    risk = (
        values[:, 0] + 2 * values[:, 3] * (values[:, 5] > 0) + random.normal(size=len(values)) / 2
    )
    header = ",".join([*names, "y"])
    np.savetxt("t.csv", np.column_stack([values, risk > 0]), "%g", ",", header=header, comments="")
    Path("p.csv").write_text("name,price\n" + "".join(f"x{i},{1 + i}\n" for i in range(len(names))))
    load = "import numpy as np, pickle", "t = np.loadtxt('t.csv', delimiter=',', skiprows=1)"
    fitted = "m = %s.fit(t[:, :-1], t[:, -1].astype(int)); pickle.dump(m, open('%s', 'wb'))"
    ours = "csrl.CostSensitiveClassifier(prices='p.csv', penalty=100)"
    tree = "from sklearn.tree import DecisionTreeClassifier as Tree"
    return {
        "train": csrl("train t.csv --target y --prices p.csv --penalty 100 -o m.json"),
        "train by CART": python(
            *load,
            tree,
            "from sklearn.model_selection import GridSearchCV",
            fitted % ("GridSearchCV(Tree(), {'max_depth': [3, 5, 8]})", "cart"),
        ),
        "fit the estimator": python(*load, "import csrl", fitted % (ours, "ours")),
        "fit the estimator by CART": python(*load, tree, fitted % ("Tree(max_depth=5)", "cart")),
        "fit the estimator by STreeD": python(
            "from csrl.experiments.tables import TableDomain, streed",
            "streed(TableDomain('t.csv', target='y', prices='p.csv', penalty=100).cases, 3)",
        ),
        "evaluate": csrl("evaluate m.json --domain t.csv"),
        "predict": csrl("predict m.json t.csv"),
        "predict by CART": python(
            *load, "print(*pickle.load(open('cart', 'rb')).predict(t[:, :-1]), sep='\\n')"
        ),
        "ask": csrl("ask m.json x0=1"),
        "explain": csrl("explain m.json x0=1,x3=1,x5=1"),
        "diagnose": csrl("diagnose m.json --domain t.csv"),
        "show a page": csrl("show m.json -o m.html"),
        "export": csrl("show m.json -o policy.py"),
        "the export, on each row": python(
            "import csv, policy", "for row in csv.DictReader(open('t.csv')): policy.predict(row)"
        ),
    }


def environment(scale: int) -> Commands:
    """Acrobot, for 50,000 or 500,000 steps, and for 50 or 500 episodes."""
    return {
        "train": csrl(f"train gym:Acrobot-v1 --steps {50_000 * scale} -o m.json"),
        "evaluate": csrl(f"evaluate m.json --episodes {50 * scale}"),
        "explain": csrl("explain m.json [1,0,1,0,0,0]"),
        "diagnose": csrl(f"diagnose m.json --episodes {50 * scale}"),
        "export": csrl("show m.json -o policy.py"),
        "the export, 50,000 times or more": python(
            "import policy", f"for n in range({50_000 * scale}): policy.act([1, 0, 1, 0, n % 3, 0])"
        ),
    }


def teacher(scale: int) -> Commands:
    """The same, with a teacher."""
    own = "--tests", HERE / "swing.py"
    return {
        "train": csrl(f"train gym:Acrobot-v1 --cost 0.1 --steps {50_000 * scale} -o m.json", *own),
        "evaluate": csrl(f"evaluate m.json --episodes {50 * scale}", *own),
    }


def pddl(scale: int) -> Commands:
    """4 or 40 training problems, and one of 100 or 1,000 loads to solve."""
    sizes = {f"train/{n}": 1 + n % 8 for n in range(4 * scale)} | {"large": 100 * scale}
    Path("train").mkdir()
    for name, size in sizes.items():
        loads = [f"load{n}" for n in range(size)]
        dirty, folded = (" ".join(f"({p} {x})" for x in loads) for p in ("dirty", "folded"))
        Path(f"{name}.pddl").write_text(
            f"(define (problem p) (:domain laundry) (:objects {' '.join(loads)} - load)\n"
            f"(:init (washer-free) (dryer-free) {dirty}) (:goal (and {folded})))\n"
        )
    own = HERE / "laundry.pddl"
    return {
        "train": csrl("train", own, "--problems", "train", "-o", "m.json"),
        "plan": csrl("plan m.json large.pddl --domain", own),
        "plan by Fast Downward": [
            *(sys.executable, str(driver()), "--alias", "lama-first", str(own), "large.pddl")
        ],
        "evaluate": csrl("evaluate m.json --problems train large.pddl --domain", own),
    }


DOORS: dict[str, Callable[[int], Commands]] = {
    door.__name__: door for door in (prolog, examples, table, environment, teacher, pddl)
}
