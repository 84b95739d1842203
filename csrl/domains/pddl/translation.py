"""Write a domain and its problems as the clauses that prolog/hosts/strips.pl needs."""

from collections.abc import Iterator, Sequence

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.ordering import Goal, Sizes, cheapest_first
from csrl.domains.pddl.task import EQUALS, Atom, Problem, Schema
from csrl.domains.pddl.vocabulary import Test, Vocabulary
from csrl.logic.values import numeral, quote

STEPS_A_PART, LEAST_HORIZON = 4, 30
"""The horizon's steps for each object and goal of the largest problem, and its minimum."""


def translate(words: Vocabulary, problems: Sequence[Problem], sizes: Sizes) -> str:
    strips = words.strips
    lines = [":- style_check(-singleton).", ":- style_check(-discontiguous)."]
    for test in words.tests.values():
        lines += _test(words, test)
    for schema in strips.schemas:
        lines += _schema(words, schema, sizes)
    for name, arity in strips.functions.items():
        lines.append(f":- dynamic strips:{quote(f'value {name}')}/{arity + 2}.")
    for sort in sorted({test.sorts[0] for test in words.tests.values() if _is_goal(test)}):
        lines += [f"test({name}(+state, +{quote(sort)}))." for name in ("settled", "unsettled")]
    lines.append("unsettled(State, Object) :- strips:unsettled(State, Object).")
    lines.append("settled(State, Object) :- \\+ strips:unsettled(State, Object).")
    lines.append("heuristic(State, Value) :- strips:heuristic(State, Value).")
    horizon = max([LEAST_HORIZON, *(STEPS_A_PART * problem.size[0] for problem in problems)])
    bounds = [bound for each in problems for bound in each.cost_range(strips.schemas)]
    least, most = min(bounds, default=1.0), max(bounds, default=1.0) or 1.0
    lines.append(f"strips:horizon({horizon}).")
    lines.append(f"strips:step_costs({numeral(least)}, {numeral(most)}).")
    return "\n".join([*lines, *(_problem(words, each, n) for n, each in enumerate(problems))])


def _is_goal(test: Test) -> bool:
    return test.form == forms.GOAL and bool(test.sorts)


def _term(name: str, *arguments: str) -> str:
    return f"{quote(name)}({','.join(arguments)})" if arguments else f"({quote(name)})"


def _test(words: Vocabulary, test: Test) -> Iterator[str]:
    form, about, name, sorts = test
    places = [f"X{place}" for place in range(len(sorts))]
    head, fluent = _term(name, "State", *places), about in words.strips.fluents

    def of(form: str) -> str:
        return _term(words.name(about, form), "State", *places)

    relation = f"{'fluent' if fluent else 'fixed'}({quote(about)})"
    if form == forms.NOW and fluent:
        stored = _term(f"now {name}", *places)
        yield f":- dynamic strips:{quote(f'now {name}')}/{len(places)}."
        yield f"strips:now({_term(name, *places)}, {stored})."
        yield f"{head} :- strips:focus(State), strips:{stored}."
    elif form == forms.LACKS:
        yield f"{head} :- {of(forms.GOAL)}, \\+ {of(forms.NOW)}."
    elif form in (forms.REACHES, forms.NEARER):
        follow = "reaches" if form == forms.REACHES else "nearer"
        yield f"{head} :- strips:{follow}({relation}, State, {','.join(places)})."
    else:
        still = f", {of(forms.NOW)}" if form == forms.UNWANTED else ""
        yield f":- dynamic strips:{quote(f'fixed {name}')}/{len(places) + 1}."
        stored = _term(f"fixed {name}", *places, "P")
        yield f"{head} :- State = state(P,_,_,_), strips:{stored}{still}."
    if form == forms.REACHES:
        yield f"strips:now_in({relation}, State, X0, X1) :- {of(forms.NOW)}."
    yield f"test({_term(name, '+state', *(f'-{quote(sort)}' for sort in sorts))})."


def _schema(words: Vocabulary, schema: Schema, sizes: Sizes) -> Iterator[str]:
    variables = {name: f"X{place}" for place, name in enumerate(schema.parameters)}

    def arguments(atom: Atom) -> list[str]:
        return [variables.get(each) or quote(each) for each in atom.arguments]

    def condition(atom: Atom) -> Goal[str]:
        text = _term(atom.name, "State", *arguments(atom))
        text = "{} == {}".format(*arguments(atom)) if atom.name == EQUALS else text
        finds = atom.holds and atom.name != EQUALS
        names = tuple(each if each in variables else "" for each in atom.arguments)
        return Goal(text if atom.holds else f"\\+ {text}", names, atom.name if finds else None)

    def changes(holds: bool) -> str:
        atoms = (atom for atom in schema.effects if atom.holds == holds)
        return ",".join(_term(words.name(atom.name), *arguments(atom)) for atom in atoms)

    name, amounts, values = words.actions[schema.name], list[str](), list[str]()
    action = _term(name, *variables.values())
    for cost in schema.costs:
        if isinstance(cost, Atom):
            amount = f"C{len(amounts)}"
            values.append(f"strips:{_term(f'value {cost.name}', *arguments(cost), 'P', amount)}")
        else:
            amount = numeral(cost)
        amounts.append(amount)
    total = "+".join(amounts) or "0"
    ordered, _ = cheapest_first(list(map(condition, words.conditions(schema))), set(), sizes)
    # An action whose cost is not defined is not applicable.
    body = ", ".join(["State = state(P,_,_,_)", *(goal.item for goal in ordered), *values])
    yield f"strips:applicable(State, {action}) :- {body}."
    yield (
        f"strips:effects({action}, P, [{changes(True)}], [{changes(False)}], Cost) :- "
        f"{', '.join([*values, f'Cost is {total}'])}."
    )
    yield f"action({_term(name, *(quote(words.sort(t)) for t in schema.parameters.values()))})."


def _problem(words: Vocabulary, problem: Problem, number: int) -> str:
    strips, fluents, true = words.strips, words.strips.fluents, set(problem.facts)
    quoted = {name: quote(name) for name in problem.objects}

    def fact(atom: Atom) -> str:
        return _term(words.name(atom.name), *map(quoted.__getitem__, atom.arguments))

    def stored(name: str, arguments: Sequence[str], *rest: str) -> str:
        return _term(name, *map(quoted.__getitem__, arguments), str(number), *rest)

    def fixed(form: str, atom: Atom) -> str:
        return stored(f"fixed {words.name(atom.name, form)}", atom.arguments)

    goals = [atom for atom in problem.goals if atom.name in fluents]
    clauses = [fixed(forms.NOW, atom) for atom in problem.facts if atom.name not in fluents]
    clauses += [fixed(forms.GOAL if atom.holds else forms.UNWANTED, atom) for atom in goals]
    clauses += [
        fixed(forms.TYPE, Atom(name, (each,)))
        for name, types in words.kinds.items()
        for each, kind in problem.objects.items()
        if strips.ancestors(kind) & types
    ]
    clauses += [
        stored(f"value {f.name}", f.arguments, numeral(v)) for f, v in problem.values.items()
    ]
    clauses += [f"has_metric({number})"] * problem.has_metric
    # A goal that asks for a fact and its negation can never be met, so it is counted and left out.
    wanted = set(goals)
    possible = [atom for atom in goals if atom._replace(holds=not atom.holds) not in wanted]
    lacking = sum((atom._replace(holds=True) in true) != atom.holds for atom in problem.goals)
    parts = (
        clauses,
        [fact(atom) for atom in problem.facts if atom.name in fluents],
        [f"{fact(atom)}-{str(atom.holds).lower()}" for atom in possible],
    )
    lists = ",".join(f"[{','.join(each)}]" for each in parts)
    return f"problem({number},{quote(problem.path.stem)},{lists},{lacking})."
