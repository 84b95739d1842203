"""Find out from its cells whether a column holds numbers, dates or categories."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import structs

from csrl.common.errors import CsrlError, did_you_mean, log
from csrl.domains.table.cells import FLAGS, ISO, day, fold, is_blank, number, tidy
from csrl.domains.table.sheet import Sheet
from csrl.policies.schema import Column

COMMON = 5
"""A spelling that occurs this often is not a typo, and is unlikely to identify one person."""
LIKE_A_NUMBER = re.compile(r"[$€£'(]?\s?[-+]?\d[\d.,'\s]*[%$€£)]?")
"""A cell that matches was meant as a number, so it must not silently become a category."""
DATE_FORMS = (
    ISO,
    *(mark.join(["%Y", "%m", "%d"]) for mark in "-/."),
    *(mark.join([*order, "%Y"]) for mark in "-/." for order in (("%d", "%m"), ("%m", "%d"))),
    *("%d/%m/%y", "%m/%d/%y", "%d-%b-%y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
SAMPLED = 20
"""The number of cells on which each date format is tried, since strptime is slow."""


def with_kind(column: Column, sheet: Sheet, place: int, kind: str) -> Column:
    """Make a column one of dates, numbers or categories. `kind` is the price list's, or ""."""
    cells = {cell: n for cell, n in Counter(sheet.columns[place]).items() if not is_blank(cell)}
    if kind != "category" and (form := _date_form(sheet, place, list(cells))):
        return structs.replace(column, date=form)
    numbers = [c for c in cells if number(c) is not None or LIKE_A_NUMBER.fullmatch(c)]
    # Count by rows and by distinct cells, since "<5" may fill most rows of a numeric column.
    mostly = 2 * sum(map(cells.__getitem__, numbers)) >= sum(cells.values())
    if kind == "number" or (not kind and cells and (mostly or 2 * len(numbers) > len(cells))):
        decimal, thousands = sheet.marks(place)
        return structs.replace(column, decimal=decimal, thousands=thousands)
    return structs.replace(column, categories=tuple(count_names(sheet, place)))


def _date_form(sheet: Sheet, place: int, cells: Sequence[str]) -> str:
    """The date format that fits most cells, or "" if they are not dates."""
    some = cells[:SAMPLED]
    if 2 * sum(number(cell) is not None for cell in some) >= len(some):  # such as 20210325
        return ""
    if not any(map(str.isdigit, "".join(some))):
        return ""
    forms = [f for f in DATE_FORMS if 2 * sum(day(c, f) is not None for c in some) > len(some)]
    if len(forms) < 2 or ISO in forms:
        return forms[0] if forms else ""
    days = {form: [day(cell, form) for cell in cells] for form in forms}
    best, second, *_ = sorted(forms, key=lambda form: days[form].count(None))
    if days[best].count(None) == days[second].count(None) and days[best] != days[second]:
        raise CsrlError(
            f"{sheet.name}, column {sheet.header[place]}: dates such as {cells[0]!r} are "
            "ambiguous, since the day or the month may come first. Write them like 2021-03-25."
        )
    return best


def count_names(sheet: Sheet, place: int, is_target: bool = False) -> dict[str, int]:
    """How often each category of a column occurs, under its commonest spelling."""
    written = Counter(sheet.columns[place])
    cells = Counter({cell: n for cell, n in written.items() if not is_blank(cell)})
    if cells and (doubtful := {cell: n for cell, n in written.items() if fold(cell) == "na"}):
        cells.update(doubtful if _na_is_a_name(sheet, cells, is_target) else {})
    key = tidy if _case_counts(cells) else fold
    spelt: dict[str, str] = {}
    counts = Counter[str]()
    for cell, count in cells.most_common():
        counts[spelt.setdefault(key(cell), cell)] += count
    return {name: counts[name] for name in sorted(counts, key=lambda name: (fold(name), name))}


def _na_is_a_name(sheet: Sheet, others: Collection[str], is_target: bool) -> bool:
    """NA is a region beside EU and APAC, and a blank beside yes and no, or in a file from R."""
    if all(fold(name) in FLAGS for name in others):
        return False
    if all(name.isupper() and len(name) > 1 for name in others):
        return True
    return not is_target and not sheet.has_na_among_numbers


def _case_counts(cells: Counter[str]) -> bool:
    """Whether codes such as AA and Aa recur that differ only in letter case."""
    variants = defaultdict[str, set[str]](set)
    for cell in (cell for cell, count in cells.items() if count > 1):
        variants[fold(cell)].add(tidy(cell))
    return any(len(each) > 1 and not _is_one_word(w, each) for w, each in variants.items())


def _is_one_word(word: str, variants: Iterable[str]) -> bool:
    """Whether the variants are one word, like yes, Yes and YES, and not codes like AA and Aa."""
    is_word = word in ("no", "y", "n", "ok", "on") or (len(word) > 2 and word[0] != word[1])
    return is_word and set(variants) <= {word, word.upper(), word.capitalize(), word.title()}


def warn_of_doubts(sheet: Sheet, place: int, counts: dict[str, int]) -> None:
    """Warn of cells that may have been misread: typos, NA, and merged spellings."""
    cells, spelt = sheet.columns[place], {fold(name): name for name in counts}
    common = [name for name, count in counts.items() if count >= COMMON]
    for cell in dict.fromkeys(cells):
        if counts.get(cell) == 1 and (hint := did_you_mean(cell, common)):
            doubt = f"no other case has {cell!r}.{hint}"
        elif fold(cell) == "na" and cell in counts:
            doubt = f"{cell!r} is read as a category. If it is a blank, leave the cell empty."
        elif fold(cell) == "na" and "na" not in spelt:
            doubt = f"{cell!r} is read as a blank. If it is a category, spell it out."
        elif len(spelt) == len(counts) and tidy(spelt.get(fold(cell), cell)) != tidy(cell):
            doubt = f"{cell!r} is read as {spelt[fold(cell)]!r}. If they differ, rename one."
        else:
            continue
        log.warning(f"{sheet.where(cells.index(cell), place)}: {doubt}")
