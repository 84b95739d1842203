% Fixed-depth search in Connect-4, to level 3. Run it with --domain connect4.

policy(State, Column) :- makesLine(State, Column, 4).
policy(State, Column) :- forcedWin(State, Column, 1).
policy(State, Column) :- forcedWin(State, Column, 2).
policy(State, Column) :- forcedWin(State, Column, 3).
policy(State, Column) :- \+ forcedLose(State, Column, 3).
policy(State, Column) :- \+ forcedLose(State, Column, 2).
policy(State, Column) :- \+ forcedLose(State, Column, 1).
