"""From conditions to a rule's goals, in an order that the modes allow."""

from collections.abc import Sequence

from csrl.bias import Bias, Variable, fresh_name
from csrl.learners.direct.features import Conditions, Feature, action_variables
from csrl.learners.direct.table import Table
from csrl.policies.literal import ACTION, APART, LEGAL, mentions, rename, variables
from csrl.policies.tree import needed_roots


class Writer:
    def __init__(self, bias: Bias, features: Sequence[Feature]) -> None:
        self.bias, self.features = bias, features
        self.of_action = action_variables(bias)
        self.shapes = {shape.test.goal for shape in bias.shapes}

    def listing(self, rule: Conditions) -> list[str]:
        """A rule that tries the legal actions in random order, as the search assumes.

        Only a paid test binds the action, since one call is then enough.
        """
        return self._write(rule, bind_free=False)[0]

    def binding(self, rule: Conditions, table: Table) -> list[str]:
        """A rule whose tests bind the whole action, where the modes allow that."""
        unbound = self._write(rule, bind_free=True)[1]
        for index, feature in enumerate(self.features):
            if unbound and not feature.paid and feature.needs and feature.variables <= unbound:
                # Such a test changes no choice: it holds for every legal action of this shape.
                always = not table.sets[:, 2 * index + 1].any() and table.sets[:, 2 * index].any()
                left = self._write((2 * index, *rule), bind_free=True)[1] if always else unbound
                if left < unbound:
                    rule, unbound = (2 * index, *rule), left
        return self.listing(rule) if unbound else self._write(rule, bind_free=True)[0]

    def _write(self, rule: Conditions, bind_free: bool) -> tuple[list[str], frozenset[str]]:
        """The goals, and the parts of the action that only listing the actions binds."""
        features = {condition: self.features[condition // 2] for condition in rule}
        asked = [goal for feature in features.values() for goal in feature.goals]
        roots = needed_roots(self.bias.roots, asked)
        waiting = [c for c in rule if not features[c].is_shape or c % 2]
        shapes = [features[c].goals[0] for c in rule if c not in waiting]
        shapes = list(dict.fromkeys([*shapes, *(root for root in roots if root in self.shapes)]))
        roots = [root for root in roots if root not in self.shapes]
        late = [
            root for root in roots if mentions(root, ACTION) or variables(root) & self.of_action
        ]
        early = [root for root in roots if root not in late]
        bound = frozenset[str]().union(*map(variables, early))
        parts = frozenset[str]().union(*map(variables, shapes)) if shapes else frozenset([ACTION])

        def ready(condition: int) -> bool:
            return not features[condition].paid and features[condition].variables <= bound

        def binds(condition: int) -> bool:
            feature = features[condition]
            new = feature.variables - bound
            allowed = condition % 2 == 0 and (bind_free or feature.paid)
            return allowed and bool(new) and new <= parts and any(n <= bound for n in feature.needs)

        first = []
        while choices := [*filter(ready, waiting)] or sorted(
            filter(binds, waiting),
            key=lambda c: (not features[c].is_equality, -len(features[c].variables & bound)),
        ):
            first.append(choices[0])
            waiting.remove(choices[0])
            bound |= features[choices[0]].variables
        taken = list(self.bias.scope)
        goals = [*early, *shapes, *(g for c in first for g in self._goals(c, taken)), LEGAL, *late]
        goals += [goal for condition in waiting for goal in self._goals(condition, taken)]
        for condition in first:  # move(X,Y), X=A reads better as move(A,Y)
            if features[condition].is_equality and condition % 2 == 0:
                (equality,) = features[condition].goals
                old, new = sorted(features[condition].variables, key=lambda name: name not in parts)
                if old in parts - {ACTION} and equality in goals:
                    goals = [rename(goal, {old: new}) for goal in goals if goal != equality]
        return goals, parts - bound

    def _goals(self, condition: int, taken: list[Variable]) -> list[str]:
        """A condition's goals, with new names for its own variables."""
        feature, names = self.features[condition // 2], {}
        for local in sorted(feature.locals):
            names[local] = fresh_name(taken)
            taken.append(Variable(names[local], ""))
        goals = [rename(goal, names) for goal in feature.goals]
        if condition % 2 == 0:
            return goals
        if feature.is_equality or feature.is_shape:
            return [goals[0].replace("=", " \\= ", 1)]
        return [f"\\+ ({APART.join(goals)})"]
