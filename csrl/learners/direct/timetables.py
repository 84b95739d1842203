"""Find which remembered readings to take and how often, with a controller that uses them.

A reading is worthless until some rule uses it, and so is that rule without the reading. So this
starts from reading everything at every step, and reads less for as long as that pays.
"""

from collections.abc import Iterator
from typing import NamedTuple

from csrl.common.timing import phase
from csrl.evaluation.episodes import Evaluation
from csrl.learners.direct.drafts import BLANK, NEARBY, Draft, Slot
from csrl.learners.direct.sums import Weighted
from csrl.learners.direct.tuning import Tuner
from csrl.logic.cuts import NumberQuery, with_cut
from csrl.logic.plan import Condition
from csrl.worlds.protocol import Sensor


class Timetable(NamedTuple):
    sensors: tuple[Sensor, ...]
    period: int


class Timetables(Tuner):
    is_fixed = True

    def fitness(self, seen: Evaluation) -> float:
        """A fixed timetable fixes a step's bill. Counting it would teach a controller to fail."""
        return float(seen.returns.mean()) if self.is_fixed else seen.net_return

    @phase("trying timetables")
    def run(self) -> bool:
        config, timetable = self.config, Timetable(self.store.pool.simulator.facts.sensors, 1)
        if not (best := self._draft(timetable, None)):
            return False
        self._improve(best, 2 * config.task_steps)
        timetable, best = self._best_period(timetable, best)
        while step := self._thriftier(timetable, best):
            timetable, best = step
        self._improve(best, 2 * config.task_steps, 2)
        if self._needs(freed := self._freed(timetable, best)) < self._spare() / 4:
            self.is_fixed = False
            self._improve(freed, 4 * config.task_steps, 4)
            freed = self._converged(freed, repeats=6)
            best = freed if self.validator.lead(*self._compare([freed, best])) > 0 else best
        best = self._sparsest(best) if self._spare() > 0 else best
        rules = self.store.numbered(self.drafts.conditions(best, best.sums))
        return self.validator.challenge(rules, config.task_steps / 2, 0) > 0

    def _best_period(self, timetable: Timetable, draft: Draft) -> tuple[Timetable, Draft]:
        """Try the controller at many periods, since one may pay where its neighbours do not."""
        others = (timetable._replace(period=n) for n in range(2, self.config.entrants // 2 + 1))
        made = [(each, self._draft(each, draft)) for each in others]
        options = [(timetable, draft), *((each, own) for each, own in made if own)]
        seen = [each.net_return for each in self._compare([own for _, own in options])]
        return options[seen.index(max(seen))]

    def _thriftier(self, timetable: Timetable, draft: Draft) -> tuple[Timetable, Draft] | None:
        """The first neighbour that loses next to nothing, or else the one that nets most."""
        config, best, gain = self.config, None, 0.0
        for other in self._neighbours(timetable, draft):
            if self._spare() < config.steps / 5 or not (tried := self._draft(other, draft)):
                continue
            for _ in range(config.patience - 1):
                self._improve(tried, config.task_steps * (0.5 if tried.search else 0.7))
                ours, theirs = self._compare([tried, draft])
                saved = config.cost * (theirs.units - ours.units) / len(ours.outcomes)
                kept = ours.decisions >= theirs.decisions * 0.95
                if kept and self.fitness(theirs) - self.fitness(ours) < saved / 2:
                    return other, tried
            if ours.net_return - theirs.net_return > gain:
                best, gain = (other, tried), ours.net_return - theirs.net_return
        return best

    def _neighbours(self, timetable: Timetable, draft: Draft) -> Iterator[Timetable]:
        """Without one sensor, the least used first, and then less often."""
        sensors, period = timetable

        def weight(sensor: Sensor) -> float:
            query = self._numbers().get(sensor.kept)
            spread = draft.scale.spreads.get(query, 0) if query else 0
            return sum(
                abs(w) * spread for s in draft.sums for q, w in s.weights.items() if q == query
            )

        for dropped in sorted(sensors, key=weight)[: 2 * bool(sensors[1:])]:
            yield Timetable(tuple(each for each in sensors if each != dropped), period)
        yield Timetable(sensors, period + 1)

    def _freed(self, timetable: Timetable, draft: Draft) -> Draft:
        """Each reading is due by a sum of its own, so that it can depend on what was last read."""
        numbers, rules, sums = self._numbers(), list(draft.rules), list(draft.sums)
        own = {
            n
            for each in self.store.pool.simulator.facts.sensors
            for n in (each.kept, each.age, *each.since)
        }
        for place, sensor in enumerate(timetable.sensors):
            names = [sensor.age, sensor.kept, *sensor.since, *(n for n in numbers if n not in own)]
            weights = {
                numbers[n]: float(n == sensor.age)
                for n in names
                if numbers.get(n) in draft.scale.spreads
            }
            rules[place] = [rules[place][0], (len(sums), False)]
            sums.append(Weighted(weights, timetable.period - 0.5))
        return Draft(rules, sums, 2 * NEARBY, draft.scale)

    def _numbers(self) -> dict[str, NumberQuery]:
        return {q[0].mode.name: q for q in self.drafts.groups.get(None, []) if q[0].mode}

    def _draft(self, timetable: Timetable, like: Draft | None) -> Draft | None:
        """The readings that are due, and then a sum for each action but the last."""
        numbers, all_sensors = self._numbers(), self.store.pool.simulator.facts.sensors
        shapes = {
            f.test.shape.text.strip(): Condition(f) for f in self.store.features if f.test.shape
        }
        reading: list[list[Condition]] = []
        for sensor in timetable.sensors:
            due = with_cut(numbers[sensor.age], ">", timetable.period - 1)
            self.drafts.generator.cuts.setdefault(numbers[sensor.age], {})[due] = (
                timetable.period - 1
            )
            reading.append([shapes[sensor.action], *[Condition(due)] * (timetable.period > 1)])
        readings = {each.action for each in all_sensors}
        *others, last = (shape for name, shape in shapes.items() if name not in readings)
        # Sensors that are read together have the same age, and the same actions since.
        unused = {n for each in all_sensors for n in (each.kept, each.age, *each.since)}
        unused -= {*(each.kept for each in timetable.sensors), *timetable.sensors[0].since}
        old = like and self.drafts.conditions(like, like.sums)[-len(others) - 1 :]
        scale = self.drafts.measured(self.store.policy_of([*reading, *(old or [])]))
        inputs = [q for name, q in numbers.items() if name not in unused and q in scale.spreads]
        if not (inputs and others):
            return None
        rules: list[list[Condition | Slot]] = [[s, (i, False)] for i, s in enumerate(others)]
        sums = [Weighted(dict.fromkeys(inputs, 0.0), 0)] * len(others)
        if like:
            sums = [Weighted({q: s.weights.get(q, 0.0) for q in inputs}, s.cut) for s in like.sums]
        return Draft([*reading, *rules, [last]], sums, 3 * NEARBY if like else BLANK, scale)
