"""The diagnosis of a table's protocol, on a file of cases."""

from collections import Counter, defaultdict

import numpy as np

from csrl.diagnosis.findings import SHOWN, Confusion, Diagnosis, Mistake, Move
from csrl.domains.table.running import CaseSet, Protocol
from csrl.policies.model import Policy

ADVICE = "Raise that mistake's penalty if it matters more, or add a column or a test that shows it."
SAME_VALUES = "These cases differ in no priced column. Only a new column can tell them apart."


def diagnose_cases(given: CaseSet, policy: Policy) -> Diagnosis:
    cases, schema = given.cases, given.cases.schema
    answers = Protocol(policy, schema, given.user).run(cases).answers
    penalties = np.array(schema.penalties)
    best = penalties.argmin(axis=1)
    regrets = penalties - penalties.min(axis=1, keepdims=True)

    def shown(row: int) -> str:
        values = zip(schema.columns, cases.values[row].tolist(), strict=True)
        return ", ".join(f"{c.name}={'' if np.isnan(v) else c.spell(v)}" for c, v in values)

    pairs = list(zip(cases.truth.tolist(), answers.tolist(), strict=True))
    mistakes = [
        Mistake(
            shown(pairs.index((truth, answer))),
            schema.answers[answer],
            schema.answers[best[truth]],
            loss,
            0.0,
            count / len(cases),
            ADVICE,
        )
        for (truth, answer), count in Counter(pairs).items()
        if (loss := float(regrets[truth, answer]))
    ]
    # For each set of equal cases, the first row of each class.
    equal = defaultdict[bytes, dict[int, int]](dict)
    for row, truth in enumerate(cases.truth.tolist()):
        equal[cases.filled[row].tobytes()].setdefault(truth, row)
    confusions = []
    for rows in equal.values():
        if len(truths := list(rows)[:2]) == 2:
            first, second = (Move(shown(rows[each]), schema.answers[best[each]]) for each in truths)
            loss = float(regrets[truths].max(axis=0).min())
            confusions.append(Confusion((first, second), loss, SAME_VALUES))
    right = float((answers == cases.truth).mean())
    return Diagnosis(
        len(cases),
        {"won": right, "lost": 1 - right, "cut_off": 0.0, "loop": 0.0},
        [],
        sorted(mistakes, key=lambda each: -each.loss * each.times)[:SHOWN],
        sorted(confusions, key=lambda each: -each.loss)[:SHOWN],
        ["Each case is one episode, which is won if its answer is right."],
    )
