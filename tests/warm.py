"""What the process behind the `cli` fixture loads once, so that no command has to."""

from pathlib import Path

import csrl
import csrl.diagnosis.diagnosing
import csrl.domains.gym.domain
import csrl.domains.pddl.domain
import csrl.learners.tables.training
import csrl.sweeps.run
import csrl.views.html

with csrl.Domain(Path(__file__).parent / "domains/lamp.pl") as domain:
    csrl.train(domain, steps=2000, jobs=1)
