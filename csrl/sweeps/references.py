"""Figures from elsewhere, shown beside the rows whose labels they share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from csrl.common.errors import CsrlError, did_you_mean

Entry = Mapping[str, Any]


def figures_for(labels: Entry, reference: Sequence[Entry]) -> dict[str, str]:
    return {
        key: str(value)
        for entry in reference
        if all(labels.get(key, value) == value for key, value in entry.items())
        for key, value in entry.items()
        if key not in labels
    }


def check_reference(
    reference: Sequence[Entry], rows: Sequence[Entry], keys: Collection[str]
) -> None:
    """Refuse a misspelt label, which would pass for a figure and appear beside the wrong rows.

    `rows` holds the labels of each run, and `keys` those that an experiment file may have.
    """
    known = list(rows[0])
    seen: dict[tuple[str, int], int] = {}
    for number, entry in enumerate(reference, 1):
        labels = {key: value for key, value in entry.items() if key in known}
        figures = [key for key in entry if key not in known]
        for key in figures:
            # A figure's name, such as "paper: cost", may well resemble a label.
            hint = "" if " " in key else did_you_mean(key, set(known) - set(labels))
            if hint or key.partition(".")[0] in keys:
                raise CsrlError(
                    f"reference {number} has {key}, but the labels are {', '.join(known)}.{hint}"
                )
        fitting = [index for index, row in enumerate(rows) if _fits(labels, row)]
        if not fitting:
            asked = ", ".join(f"{key} = {value!r}" for key, value in labels.items())
            raise CsrlError(f"reference {number} is for {asked}, and no run has that.")
        if all(rows[index].get(key) is not None for index in fitting for key in labels):
            for key, index in ((key, index) for key in figures for index in fitting):
                if (other := seen.setdefault((key, index), number)) != number:
                    raise CsrlError(
                        f"references {other} and {number} both give {key} for one row. "
                        f"Tell them apart by its labels: {', '.join(known)}."
                    )


def _fits(labels: Entry, row: Entry) -> bool:
    """Whether a row has these labels. The default cost is not known yet, so it fits any cost."""
    return all(row[key] == labels[key] or (key, row[key]) == ("cost", None) for key in labels)
