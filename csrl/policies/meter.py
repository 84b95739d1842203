"""What the functions of program.py need as they run. An export holds a copy of all below."""
# mypy: ignore-errors

ROUNDING = 1e-12  # prices that add up to the budget fit in it, although 0.1 + 0.2 > 0.3


class Unaffordable(Exception):
    """A test would take the bill past the budget, so its rule is abandoned."""


class Meter:
    """The bill of one decision. No test is run twice, and nothing is paid for twice."""

    Fault = ValueError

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


def as_number(value):
    """An atom or a compound passes no comparison, as in Prolog."""
    return float("nan") if isinstance(value, (str, tuple, list)) else value


def finite(total):
    """A sum that is infinite passes no comparison, as in Prolog."""
    return total if total - total == 0 else float("nan")


def shape(action):
    """("move", 2) for the action ("move", "a", "b")."""
    return (action[0], len(action) - 1) if isinstance(action, tuple) else None


def advice(meter, name, nearest=False, **price):
    """The action that a teacher gives, which must be one of `meter.allowed`."""
    given = meter.ask(name, **price)
    action = as_listed(given, meter.allowed, nearest)
    if action not in meter.allowed:
        cause = f"teacher {name} gave {given!r}, which is no legal action"
        raise meter.Fault(" ".join(f"{cause}. The observation was {meter.state}".split()))
    return action


def as_listed(given, actions, nearest):
    """An array as a number or a tuple. With `nearest`, the action that is nearest to it."""
    parts = given.reshape(-1).tolist() if hasattr(given, "reshape") else given
    if nearest and isinstance(parts, (int, float)):
        parts = [parts]
    if not isinstance(parts, (list, tuple)) or (isinstance(parts, tuple) and not nearest):
        return parts
    numeric = all(isinstance(part, (int, float)) and part == part for part in parts)
    if nearest and numeric and len(parts) == len(actions[0]):
        return min(actions, key=lambda each: sum((a - parts[i]) ** 2 for i, a in enumerate(each)))
    if parts in actions:
        return parts
    return parts[0] if len(parts) == 1 and parts[0] in actions else tuple(parts)
