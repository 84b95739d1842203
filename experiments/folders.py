"""Read back what `csrl run` has saved."""

import csv
from pathlib import Path


def direct_models(folder: Path) -> list[Path]:
    """The direct learner's models in a result folder, each once."""
    with (folder / "results.csv").open(encoding="utf-8-sig") as stream:
        rows = [row for row in csv.DictReader(stream) if row["learner"] == "direct"]
    return list(dict.fromkeys(folder / row["model"] for row in rows))
