"""A teacher for Acrobot-v1, which pushes the way that the lower link swings."""

from typing import Any

import csrl


@csrl.teacher(cost=1)
def swing(seen: Any) -> int:
    return 2 if seen[5] > 0 else 0
