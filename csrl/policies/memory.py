"""What an agent keeps of its priced readings. An export holds a copy of all below."""
# mypy: ignore-errors

OLDEST = 32  # ages and counts stop here, and a reading that was never taken has this age


class Sensors:
    """A memory is (kept values, ages, actions taken since, units left), each by sensor.

    `prices` has for each sensor all that must be paid for to read it. A fee is paid once a step.
    """

    def __init__(self, paths, prices, actions, budget):
        self.paths, self.prices, self.actions = paths, prices, actions
        count, left = len(paths), float("inf") if budget is None else budget
        self.blank = (0.0,) * count, (OLDEST,) * count, ((0,) * actions,) * count, left

    def fees(self, memory, sensor):
        """What is still to be paid to read a sensor."""
        paid = {key for other, age in enumerate(memory[1]) if not age for key in self.prices[other]}
        return {key: price for key, price in self.prices[sensor].items() if key not in paid}

    def readable(self, memory):
        """The sensors that were not read in this step, and that the budget allows."""
        stale, left = [sensor for sensor, age in enumerate(memory[1]) if age], memory[3]
        if left == float("inf"):
            return stale
        left += 1e-12 * self.blank[3]  # prices that add up to the budget fit in it
        return [each for each in stale if sum(self.fees(memory, each).values()) <= left]

    def after_reading(self, memory, sensor, observation):
        for step in self.paths[sensor]:
            observation = observation[step]
        fresh = float(observation), 0, (0,) * self.actions
        parts = ((*memory[i][:sensor], fresh[i], *memory[i][sensor + 1 :]) for i in range(3))
        return (*parts, max(memory[3] - sum(self.fees(memory, sensor).values()), 0.0))

    def after_step(self, memory, action):
        """`action` is a place among the actions."""
        kept, ages, since, left = memory
        if self.actions:
            since = tuple(
                [(*own[:action], min(own[action] + 1, OLDEST), *own[action + 1 :]) for own in since]
            )
        return kept, tuple([age + (age < OLDEST) for age in ages]), since, left


def without_memory(test):
    """A user's test sees the environment's own observation, and holds of no reading."""

    def asked(observation, *action):
        return None if action and isinstance(action[0], str) else test(observation[0], *action)

    return asked
