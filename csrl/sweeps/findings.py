"""What an experiment shows, in sentences: who nets most, and where."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from csrl.sweeps.summary import Group

CONTENDER = ("learner", "tests", "variant")
"""The labels that say who played. The others say on what."""


def findings(groups: list[Group]) -> Iterator[str]:
    """One sentence for each set of winners. Those whose intervals overlap the best's are level."""
    groups = [each for each in tested_as_usual(groups) if each.mean("net_return") is not None]
    keys = [key for key in (groups[0].labels if groups else ()) if key not in CONTENDER]
    terms = [key for key in keys if all(each.labels[key] is not None for each in groups)]
    name_of, contests = namer(groups, terms), defaultdict[tuple[object, ...], list[Group]](list)
    for group in groups:
        contests[tuple(group.labels[key] for key in terms)].append(group)
    # A domain's own default cost is no choice of the experiment's.
    varying = [key for key in terms if len({each.labels[key] for each in groups}) > 1]
    if len({tuple(g.labels[k] for k in varying if k != "cost") for g in groups}) == len(contests):
        varying = [key for key in varying if key != "cost"]
    won = defaultdict[tuple[str, ...], list[str]](list)
    for rivals in (each for each in contests.values() if len(each) > 1):
        best = max(rivals, key=lambda each: each.mean("net_return") or 0)
        least = best.interval("net_return")[0]
        level = (each for each in rivals if each.interval("net_return")[1] >= least)
        places = won[tuple(map(name_of, level))]
        is_named = len(varying) > 1 or not places  # "cost 0.1, 0.2 and 0.5"
        places.append(" ".join(f"{k} " * is_named + _text(best.labels[k]) for k in varying))
    for winners, places in won.items():
        verb = "net most, and are level within noise" if winners[1:] else "nets most"
        yield f"{f'At {_listed(places)}: ' * bool(varying)}{_listed(winners)} {verb}."


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _listed(names: Sequence[str]) -> str:
    mark = "; " if any("," in each for each in names) else ", "
    return " and ".join(filter(None, [mark.join(names[:-1]), names[-1]]))


def tested_as_usual(groups: list[Group]) -> list[Group]:
    """The groups of the first test_set."""
    first = groups[0].labels if groups else {}
    keys = [key for key in first if key.startswith("test_set")]
    return [each for each in groups if all(each.labels[k] in (first[k], None) for k in keys)]


def namer(groups: list[Group], skip: Iterable[str]) -> Callable[[Group], str]:
    keys = [key for key in (groups[0].labels if groups else ()) if key not in skip]
    varying = [key for key in keys if len({group.labels[key] for group in groups}) > 1]
    with_tests = {group.labels.get("learner") for group in groups if group.labels.get("tests")}

    def name(group: Group) -> str:
        labels = dict(group.labels)
        if labels.get("learner") in with_tests and not labels.get("tests"):
            labels["tests"] = "no extra tests"
        shown = [(key, labels[key]) for key in varying if labels[key] not in (None, "")]
        return ", ".join(f"{v}" if k in CONTENDER else f"{k}={v}" for k, v in shown)

    return name
