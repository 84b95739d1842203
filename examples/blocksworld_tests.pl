% A block is well placed if it, and every block below it, is where the goal wants it.
well_placed(State, Block) :-
    (   on(State, Block, Below)
    ->  \+ lacks_on(State, Block, _),
        \+ lacks_on_table(State, Block),
        \+ lacks_on(State, _, Below),
        well_placed(State, Below)
    ;   on_table(State, Block),
        \+ goal_on(State, Block, _)
    ).

% The block that it belongs on is ready for it.
can_be_placed(State, Block) :-
    goal_on(State, Block, Below),
    clear(State, Below),
    well_placed(State, Below).

test(well_placed(+state, +object)).
test(can_be_placed(+state, +object)).
