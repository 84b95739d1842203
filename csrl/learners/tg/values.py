"""The Q-value of a leaf, from targets that change as the tree learns."""

RECENCY = 5
"""The nth example has step size RECENCY / (RECENCY + n - 1), so its weight grows as n ** 4."""
STANDARD_ERRORS = 3


class QValue:
    """A mean of recent one-step targets, corrected where the λ-returns disagree with them.

    A leaf that lumps states together can make a loop of actions look like progress, and one-step
    targets never show that. Returns do, but are noisy, so only a significant correction counts.
    """

    def __init__(self, value: float) -> None:
        self.target = value
        self.correction = self.variance = 0.0
        """The mean correction, and the variance of that mean."""

    def update(self, target: float, correction: float, examples: int) -> float:
        step = RECENCY / (RECENCY + examples - 1)
        self.target += step * (target - self.target)
        self.correction += step * (correction - self.correction)
        self.variance *= (1 - step) ** 2
        self.variance += (step * (correction - self.correction)) ** 2
        noise = STANDARD_ERRORS**2 * self.variance
        if self.correction**2 <= noise:
            return self.target
        return self.target + self.correction - noise / self.correction
