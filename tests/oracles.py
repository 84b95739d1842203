"""Slow, plain definitions that share nothing with the product."""

import random
import re
from collections import deque

DIRECTIONS = [(1, 0), (0, 1), (1, 1), (1, -1)]
ENDS = ["empty", "accessible", "o", "null"]


class Board:
    """Connect-4 as lists of pieces, 0 for the first player and 1 for the second."""

    def __init__(self, moves=""):
        self.columns = {column: [] for column in range(1, 8)}
        self.turn = 0
        for move in moves:
            self.push(int(move))

    def push(self, column):
        self.columns[column].append(self.turn)
        self.turn ^= 1

    def pop(self, column):
        self.turn = self.columns[column].pop()

    def moves(self):
        return [column for column, pieces in self.columns.items() if len(pieces) < 6]

    def piece(self, column, row):
        pieces = self.columns.get(column, [])
        return pieces[row] if 0 <= row < len(pieces) else None

    def runs(self, column):
        """For each direction, the length of the run that the move makes, and the cells past it."""
        row = len(self.columns[column])
        for across, up in DIRECTIONS:
            length, ends = 1, []
            for sign in (1, -1):
                c, r = column + sign * across, row + sign * up
                while self.piece(c, r) == self.turn:
                    length, c, r = length + 1, c + sign * across, r + sign * up
                ends.append((c, r))
            yield length, ends

    def wins(self, column):
        return any(length >= 4 for length, _ in self.runs(column))

    def lines(self, column):
        found = {"makesLine(4)"} if self.wins(column) else set()
        for length, cells in self.runs(column):
            ends = sorted((self.end(column, *cell) for cell in cells), key=ENDS.index)
            if length in (2, 3):
                found.add(f"makesLine({length},{ends[0]},{ends[1]})")
        return found

    def end(self, played, column, row):
        if not (1 <= column <= 7 and 0 <= row < 6):
            return "null"
        if self.piece(column, row) is not None:
            return "o"
        return "accessible" if row == len(self.columns[column]) + (column == played) else "empty"

    def can_win(self, n):
        moves = self.moves()
        return any(map(self.wins, moves)) or (n > 1 and any(self.forces(m, n - 1) for m in moves))

    def forces(self, column, n):
        if self.wins(column):
            return True
        self.push(column)
        replies = self.moves()
        forced = bool(replies) and not any(map(self.wins, replies))
        for reply in replies:
            if forced:
                self.push(reply)
                forced = self.can_win(n)
                self.pop(reply)
        self.pop(column)
        return forced

    def loses(self, column, n):
        if self.wins(column):
            return False
        self.push(column)
        lost = self.can_win(n)
        self.pop(column)
        return lost


def connect4_positions(count, seed):
    """Unfinished positions of all lengths, from games in which no one takes a win."""
    chance = random.Random(seed)
    for _ in range(count):
        board, moves = Board(), ""
        for _ in range(chance.randrange(42)):
            if quiet := [move for move in board.moves() if not board.wins(move)]:
                board.push(move := chance.choice(quiet))
                moves += str(move)
        yield moves or "-"


def solved(towers, goal):
    if goal == "unstack":
        return all(len(tower) == 1 for tower in towers)
    if goal == "stack":
        return len(towers) == 1
    return any(goal[::-1] == tower[i : i + 2] for tower in towers for i in range(len(tower)))


def after_one_move(towers):
    for tower in towers:
        rest = (towers - {tower}) | ({tower[:-1]} - {()})
        if len(tower) > 1:
            yield rest | {tower[-1:]}
        for other in towers - {tower}:
            yield (rest - {other}) | {other + tower[-1:]}


def fewest_moves_by_search(towers, goal):
    queue, seen = deque([(towers, 0)]), {towers}
    while True:
        state, moves = queue.popleft()
        if solved(state, goal):
            return moves
        for after in after_one_move(state):
            if after not in seen:
                seen.add(after)
                queue.append((after, moves + 1))


def read_lisp(text):
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text.lower())):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0]


def reaches_goal(domain_text, problem_text, plan_text):
    """Play a STRIPS plan, with no code of csrl's or its parser's. Types are not checked."""

    def ground(formula, names):
        if formula[:1] == ["and"]:
            return [each for part in formula[1:] for each in ground(part, names)]
        if formula[:1] == ["not"]:
            return [(False, fact) for _, fact in ground(formula[1], names)]
        is_fact = formula and all(isinstance(word, str) for word in formula)
        return [(True, tuple(names.get(word, word) for word in formula))] if is_fact else []

    def holds(formula, names):
        return all(
            (fact[1] == fact[2] if fact[0] == "=" else fact in state) == wanted
            for wanted, fact in ground(formula, names)
        )

    schemas = {p[1]: p[2:] for p in read_lisp(domain_text)[0] if p[0] == ":action"}
    problem = {part[0]: part[1:] for part in read_lisp(problem_text)[0][1:]}
    state = {fact for _, fact in ground(["and", *problem[":init"]], {})}
    for name, *objects in read_lisp(plan_text):
        schema = dict(zip(schemas[name][::2], schemas[name][1::2], strict=True))
        variables = [word for word in schema[":parameters"] if word[0] == "?"]
        names = dict(zip(variables, objects, strict=True))
        if not holds(schema.get(":precondition", []), names):
            return False
        effects = ground(schema[":effect"], names)
        state = state - {f for added, f in effects if not added} | {
            f for added, f in effects if added
        }
    return holds(problem[":goal"][0], {})
