"""Write a domain and its problems as the clauses that prolog/hosts/strips.pl needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from csrl.domains.pddl import vocabulary as forms
from csrl.domains.pddl.moves import Movement
from csrl.domains.pddl.ordering import Goal, Sizes, cheapest_first
from csrl.domains.pddl.task import (
    EQUALS,
    Atom,
    Exists,
    Formula,
    Problem,
    Schema,
    Types,
    When,
    negated,
)
from csrl.domains.pddl.vocabulary import Test, Vocabulary
from csrl.logic.values import numeral, quote

STEPS_A_PART, LEAST_HORIZON = 4, 30
"""The horizon's steps for each object and goal of the largest problem, and its minimum."""
Names = dict[str, str]
"""The Prolog variable for each of PDDL's."""


_quoted = lru_cache(maxsize=1024)(quote)


def translate(words: Vocabulary, problems: Sequence[Problem], sizes: Sizes) -> str:
    model = words.model
    lines = [":- style_check(-singleton).", ":- style_check(-discontiguous)."]
    for test in words.tests.values():
        lines += _test(words, test)
    for movement in words.movements.values():
        lines += _movement(words, movement, sizes)
    for schema in model.schemas:
        lines += _schema(words, schema, sizes)
    for name, arity in model.functions.items():
        lines.append(f":- dynamic strips:{quote(f'value {name}')}/{arity + 2}.")
    for sort in sorted({test.sorts[0] for test in words.tests.values() if _is_goal(test)}):
        lines += [f"test({name}(+state, +{quote(sort)}))." for name in ("settled", "unsettled")]
    lines.append("unsettled(State, Object) :- strips:unsettled(State, Object).")
    lines.append("settled(State, Object) :- \\+ strips:unsettled(State, Object).")
    lines.append("heuristic(State, Value) :- strips:heuristic(State, Value).")
    horizon = max([LEAST_HORIZON, *(STEPS_A_PART * problem.size[0] for problem in problems)])
    bounds = [bound for each in problems for bound in each.cost_range(model.schemas)]
    least, most = min(bounds, default=1.0), max(bounds, default=1.0) or 1.0
    lines.append(f"strips:horizon({horizon}).")
    lines.append(f"strips:step_costs({numeral(least)}, {numeral(most)}).")
    for number, problem in enumerate(problems):
        for goal in problem.other_goals:
            unmet = _formula(words, negated(goal), {}, sizes)
            lines.append(f"strips:unmet({number}, State) :- {unmet}.")
    return "\n".join([*lines, *(_problem(words, each, n) for n, each in enumerate(problems))])


def _is_goal(test: Test) -> bool:
    return test.form == forms.GOAL and bool(test.sorts)


def _term(name: str, *arguments: str) -> str:
    return f"{_quoted(name)}({','.join(arguments)})" if arguments else f"({_quoted(name)})"


def _test(words: Vocabulary, test: Test) -> Iterator[str]:
    form, about, name, sorts = test
    places = [f"X{place}" for place in range(len(sorts))]
    head, fluent = _term(name, "State", *places), about in words.model.fluents

    def of(form: str) -> str:
        return _term(words.name(about, form), "State", *places)

    relation = f"{'fluent' if fluent else 'fixed'}({quote(about)})"
    if form == forms.NOW and fluent:
        stored = _term(f"now {name}", *places)
        yield f":- dynamic strips:{quote(f'now {name}')}/{len(places)}."
        yield f"strips:now({_term(name, *places)}, {stored})."
        yield f"{head} :- strips:focus(State), strips:{stored}."
    elif form == forms.LACKS:
        stored = _term(f"lacks {name}", *places)
        yield f":- dynamic strips:{quote(f'lacks {name}')}/{len(places)}."
        yield f"strips:lacking({_term(words.name(about), *places)}, {stored})."
        yield f"{head} :- strips:focus(State), strips:{stored}."
    elif form in (forms.WAY, forms.NEARER_BY):
        follow, ends = ("way", 2) if form == forms.WAY else ("nearer", 3)
        relation = f"fixed({_term(f'move {about}', *places[:-ends])})"
        movers = [f"strips:movers({relation}, State)"] * bool(places[:-ends])
        along = f"strips:{follow}({relation}, State, {','.join(places[-ends:])})"
        yield f"{head} :- {', '.join([*movers, along])}."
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


def _movement(words: Vocabulary, movement: Movement, sizes: Sizes) -> Iterator[str]:
    """The steps that a mover can take, wherever it stands now."""
    for schema, before, after in movement.moves:
        names = _names(schema.parameters, {})
        mover = [names[each] for each in movement.mover(before)]
        ends = [names[each.arguments[movement.place]] for each in (before, after)]
        fixed: list[Formula] = [a for a in schema.atoms if a.name not in words.model.fluents]
        relation = _term(f"move {movement.name}", *mover)
        head = f"strips:now_in(fixed({relation}), State, {','.join(ends)})"
        # A search of the ways starts from one end, so each end gets an order of its own.
        bodies = (
            _conjunction(
                words, fixed, schema.parameters, names, sizes, [*movement.mover(before), end]
            )
            for end in (before.arguments[movement.place], after.arguments[movement.place])
        )
        yield f"{head} :- ( nonvar({ends[0]}) -> {' ; '.join(bodies)} )."


def _schema(words: Vocabulary, schema: Schema, sizes: Sizes) -> Iterator[str]:
    names = _names(schema.parameters, {})
    name, amounts, values = words.actions[schema.name], list[str](), list[str]()
    action = _term(name, *names.values())
    for cost in schema.costs:
        if isinstance(cost, Atom):
            amount = f"C{len(amounts)}"
            stored = _term(f"value {cost.name}", *_arguments(cost, names), "P", amount)
            values.append(f"strips:{stored}")
        else:
            amount = numeral(cost)
        amounts.append(amount)
    # An action whose cost is not defined is not applicable.
    conditions = _conjunction(words, schema.conditions, schema.parameters, names, sizes)
    opening = "State = state(P,_,_,_)"
    yield f"strips:applicable(State, {action}) :- {', '.join([opening, conditions, *values])}."
    changes = (
        f"findall(Fact, ({_changes(words, schema, holds, names, sizes)}), {found})"
        for holds, found in ((True, "Adds"), (False, "Deletes"))
    )
    body = ", ".join([opening, *values, *changes, f"Cost is {'+'.join(amounts) or 0}"])
    yield f"strips:effects({action}, State, Adds, Deletes, Cost) :- {body}."
    yield f"action({_term(name, *(quote(words.sort(t)) for t in schema.parameters.values()))})."


def _changes(words: Vocabulary, schema: Schema, holds: bool, names: Names, sizes: Sizes) -> str:
    """A goal that gives each Fact that the action adds, or else each that it deletes."""
    ways = []
    always = (When(Exists({}, []), each) for each in schema.effects)
    for (variables, parts, _), effect in [*always, *schema.conditional]:
        if effect.holds == holds:
            own = _names(variables, names)
            fact = _term(words.name(effect.name), *_arguments(effect, own))
            ways.append(f"{_conjunction(words, parts, variables, own, sizes)}, Fact = {fact}")
    return " ; ".join(ways) or "fail"


def _conjunction(
    words: Vocabulary,
    parts: Sequence[Formula],
    variables: Mapping[str, Types],
    names: Names,
    sizes: Sizes,
    bound: Iterable[str] = (),
) -> str:
    """A goal that finds the variables. What is no plain atom is checked once they are all known."""
    goals = [
        Goal(
            _atom(atom, names),
            tuple(each if each in names else "" for each in atom.arguments),
            atom.name if atom.holds and atom.name != EQUALS else None,
        )
        for atom in words.conditions([p for p in parts if isinstance(p, Atom)], variables)
    ]
    ordered, _ = cheapest_first(goals, {*bound} | names.keys() - variables.keys(), sizes)
    nested = (_formula(words, each, names, sizes) for each in parts if isinstance(each, Exists))
    return ", ".join([*(goal.item for goal in ordered), *nested]) or "true"


def _formula(words: Vocabulary, formula: Formula, names: Names, sizes: Sizes) -> str:
    assert isinstance(formula, Exists)
    variables, parts, holds = formula
    found = _conjunction(words, parts, variables, _names(variables, names), sizes)
    return f"\\+ \\+ ({found})" if holds else f"\\+ ({found})"


def _atom(atom: Atom, names: Names) -> str:
    arguments = _arguments(atom, names)
    text = " == ".join(arguments) if atom.name == EQUALS else _term(atom.name, "State", *arguments)
    return text if atom.holds else f"\\+ {text}"


def _arguments(atom: Atom, names: Names) -> list[str]:
    return [names.get(each) or quote(each) for each in atom.arguments]


def _names(variables: Iterable[str], outer: Names) -> Names:
    """A Prolog variable for each. One that hides an outer variable gets a new name."""
    first = max((int(each[1:]) + 1 for each in outer.values()), default=0)
    return outer | {name: f"X{place}" for place, name in enumerate(variables, first)}


def _problem(words: Vocabulary, problem: Problem, number: int) -> str:
    model, fluents, true = words.model, words.model.fluents, set(problem.facts)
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
        for each in problem.of_type(model, types)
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
