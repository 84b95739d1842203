"""Order and prune the rules that a domain proposes, by play on whole problems."""

from collections.abc import Iterator, Sequence

from csrl.common.timing import phase
from csrl.learners.direct.config import Config
from csrl.policies.rules import RuleList
from csrl.worlds.proposals import Proposals, Trial

Order = tuple[int, ...]
"""Rules, by their places among the proposals."""


class Arrangement:
    def __init__(self, proposals: Proposals, config: Config) -> None:
        self.proposals, self.config, self.steps = proposals, config, 0
        self.order: Order = tuple(range(len(proposals.rules)))
        self.trials = [self._play(self.order, each) for each in range(proposals.problems)]
        self._used = self._in_use()

    @property
    def policy(self) -> RuleList:
        """Without the rules that no order so far has had a use for."""
        return RuleList([self.proposals.rules[each] for each in self.order if each in self._used])

    @property
    def solved(self) -> float:
        return sum(each.won for each in self.trials) / len(self.trials)

    @phase("arranging proposed rules")
    def improve(self) -> None:
        """Take any change that gains, until none does or the steps are used."""
        most, tried = self.config.exploring * self.config.steps / 2, {self.order}
        while order := next((each for each in self._changed() if each not in tried), None):
            tried.add(order)
            if trials := self._if_better(order):
                self.order, self.trials = order, trials
                self._used |= self._in_use()
            if self.steps > most:
                break

    def _changed(self) -> Iterator[Order]:
        """Some rules go first or last: those that share an action or a test, or else one alone."""
        groups: dict[str, set[int]] = {}
        for each in self.order:
            for name in self.proposals.names[each]:
                groups.setdefault(name, set()).add(each)
        in_use = self._in_use()
        for group in [*groups.values(), *({each} for each in self.order)]:
            yield tuple(sorted(self.order, key=lambda each: each not in group))
            if group & in_use:
                yield tuple(sorted(self.order, key=lambda each: each in group))
        for place, each in enumerate(self.order[1:], 1):
            if each in in_use:
                *earlier, before = self.order[:place]
                yield (*earlier, each, before, *self.order[place + 1 :])

    def _if_better(self, order: Order) -> list[Trial] | None:
        """The problems that went worst come first. An order that gains nothing there is dropped."""
        cost, trials, gain = self.config.cost, list(self.trials), 0.0
        worst = sorted(
            range(len(trials)), key=lambda n: (trials[n].won, -n if trials[n].won else n)
        )
        for count, number in enumerate(worst, 1):
            trials[number] = self._play(order, number)
            gain += trials[number].net_return(cost) - self.trials[number].net_return(cost)
            if count >= self.config.beam and gain <= 0:
                return None
        return trials if gain > 0 else None

    def _play(self, order: Sequence[int], problem: int) -> Trial:
        trial = self.proposals.play([self.proposals.rules[each] for each in order], problem)
        self.steps += trial.steps + self.config.steps_a_request
        return trial

    def _in_use(self) -> set[int]:
        return {self.order[place] for each in self.trials for place in each.used}
