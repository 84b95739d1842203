"""What the functions of program.py need as they run. An export holds a copy of all below."""
# mypy: ignore-errors

ROUNDING = 1e-12  # prices that add up to the budget fit in it, although 0.1 + 0.2 > 0.3


class Unaffordable(Exception):
    """A test would take the bill past the budget, so its rule is abandoned."""


class Meter:
    """The bill of one decision. No test is run twice, and nothing is paid for twice."""

    def __init__(self, state, tests, prices, budget=None):
        self.state, self.tests, self.prices, self.budget = state, tests, prices, budget
        self.units, self.paid, self.answers = 0.0, {}, {}

    def pay(self, *keys, call=None, cost=0.0):
        due = 0.0 if call in self.paid else cost
        for key in keys:
            due += 0.0 if key in self.paid else self.prices[key]
        if self.budget is not None and self.units + due > self.budget * (1 + ROUNDING):
            raise Unaffordable
        self.units += due
        for each in (*keys, call) if call else keys:
            self.paid[each] = True
        return True

    def ask(self, name, *arguments, cost=0.0, uses=()):
        call = (name, repr(arguments))
        if cost or uses:
            self.pay(*uses, call=call, cost=cost)
        if call not in self.answers:
            self.answers[call] = self.tests[name](self.state, *arguments)
        return self.answers[call]

    def measure(self, name, *arguments, **price):
        """A test that gives a number. None passes no comparison."""
        number = self.ask(name, *arguments, **price)
        return float("nan" if number is None else number)


def finite(total):
    """A sum that is infinite passes no comparison, as in Prolog."""
    return total if total - total == 0 else float("nan")


def shape(action):
    """("move", 2) for the action ("move", "a", "b")."""
    return (action[0], len(action) - 1) if isinstance(action, tuple) else None
