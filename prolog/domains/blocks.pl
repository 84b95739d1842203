/** <module> The blocks world

A state is blocks(Towers, Goal). Each tower lists its blocks from the bottom
up, and Goal is `unstack`, `stack` or on(A, B). A move costs 0.02, and reaching
the goal earns 1.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(random)).
:- use_module(library(settings)).
:- set_prolog_flag(optimise, true).

:- setting(task, oneof([unstack, stack, on]), on, 'The goal to reach').
:- setting(blocks, any, 3-5, 'How many blocks: a number, or a range such as 3-5').

block_range(Least, Most) :-
    setting(blocks, Blocks),
    ( Blocks = Least-Most -> true ; Least = Blocks, Most = Blocks ).

:- (   block_range(Least, Most),
       integer(Least), integer(Most), between(2, Most, Least), Most =< 1000
   ->  true
   ;   setting(blocks, Blocks),
       domain_error('2 to 1000 blocks, or a range such as 3-5', Blocks)
   ).

%!  horizon(-Steps) is det.
%   No task needs more moves than there are blocks.
horizon(Steps) :-
    block_range(_, Most),
    Steps is 6 * Most.

%!  initial_state(-State) is det.
%   Each block in turn, in random order, goes on a random tower or the floor.
initial_state(State) :-
    block_range(Least, Most),
    random_between(Least, Most, Count),
    findall(Name, ( between(1, Count, Number), block_name(Number, Name) ), Names),
    setting(task, Task),
    repeat,
    random_permutation(Names, Shuffled),
    foldl(place_at_random, Shuffled, [], Towers),
    random_goal(Task, Names, Goal),
    msort(Towers, Sorted),
    State = blocks(Sorted, Goal),
    \+ success(State),
    !.

block_name(Number, Name) :-
    (   Number =< 26
    ->  Code is 0'a + Number - 1, char_code(Name, Code)
    ;   atom_concat(b, Number, Name)
    ).

place_at_random(Block, Towers, [Tower|Others]) :-
    random_select(Base, [[]|Towers], Rest),
    append(Base, [Block], Tower),
    exclude(==([]), Rest, Others).

random_goal(unstack, _, unstack).
random_goal(stack, _, stack).
random_goal(on, Names, on(A, B)) :-
    random_select(A, Names, Others),
    random_member(B, Others).

%!  success(+State) is semidet.
success(blocks(Towers, unstack)) :- \+ memberchk([_, _|_], Towers).
success(blocks([_], stack)).
success(blocks(Towers, on(A, B))) :- once(on(blocks(Towers, _), A, B)).

%!  legal_action(+State, ?Move) is nondet.
legal_action(State, move(Block, Target)) :-
    \+ success(State),
    State = blocks(Towers, _),
    select(Tower, Towers, Others),
    last(Tower, Block),
    (   Tower = [_, _|_], Target = floor
    ;   member(Other, Others), last(Other, Target)
    ).

%!  transition(+State, +Move, -Next, -Reward) is det.
transition(blocks(Towers, Goal), move(Block, Target), Next, Reward) :-
    lift(Block, Towers, Lifted),
    put(Target, Block, Lifted, Placed),
    msort(Placed, Sorted),
    Next = blocks(Sorted, Goal),
    ( success(Next) -> Reward = 0.98 ; Reward = -0.02 ).

lift(Block, Towers, Lifted) :-
    select(Tower, Towers, Others),
    append(Below, [Block], Tower),
    !,
    ( Below == [] -> Lifted = Others ; Lifted = [Below|Others] ).

put(floor, Block, Towers, [[Block]|Towers]) :- !.
put(Target, Block, Towers, [Taller|Others]) :-
    select(Tower, Towers, Others),
    last(Tower, Target),
    !,
    append(Tower, [Block], Taller).

%!  parse_state(+Text, -State) is semidet.
%   Text is a state as a term, in which each block stands once.
parse_state(Text, blocks(Towers, Goal)) :-
    catch(term_to_atom(blocks(Towers, Goal), Text), error(syntax_error(_), _), fail),
    ground(Towers-Goal),
    is_list(Towers),
    forall(member(Tower, Towers), ( is_list(Tower), Tower \== [] )),
    append(Towers, Blocks),
    maplist(atomic, Blocks),
    is_set([floor|Blocks]),
    (   Goal = on(A, B)
    ->  A \== B, subset([A, B], Blocks)
    ;   memberchk(Goal, [unstack, stack])
    ).

%!  draw_state(+State) is det.
draw_state(blocks(Towers, Goal)) :-
    tallest(Towers, Top),
    forall(( between(1, Top, Down), Level is Top + 1 - Down ),
           ( forall(member(Tower, Towers), draw_block(Tower, Level)), nl )),
    forall(member(_, Towers), write('-----')),
    format('  goal: ~q', [Goal]).

draw_block(Tower, Level) :-
    ( nth1(Level, Tower, Block) -> format(atom(Text), '[~w]', [Block]) ; Text = '' ),
    format('~|~t~w~t~5+', [Text]).

                /*  Relations  */

%!  on(+State, ?Upper, ?Lower) is nondet.
%   Upper stands right on Lower, a block or the floor.
on(blocks(Towers, _), Upper, Lower) :-
    member(Tower, Towers),
    nextto(Lower, Upper, [floor|Tower]).

%!  above(+State, ?Upper, ?Lower) is nondet.
%   Upper is somewhere over the block Lower.
above(blocks(Towers, _), Upper, Lower) :-
    member(Tower, Towers),
    append(_, [Lower|Higher], Tower),
    member(Upper, Higher).

%!  clear(+State, ?Block) is nondet.
clear(blocks(Towers, _), Block) :-
    member(Tower, Towers),
    last(Tower, Block).

%!  highest(+State, ?Block) is nondet.
%   Block tops a tower, and no tower is taller.
highest(blocks(Towers, _), Block) :-
    tallest(Towers, Top),
    member(Tower, Towers),
    length(Tower, Top),
    last(Tower, Block).

tallest(Towers, Top) :-
    maplist(length, Towers, Heights),
    max_list([0|Heights], Top).

%!  floor(?Place) is semidet.
floor(floor).

%!  towers_at_least(+State, +Count) is semidet.
towers_at_least(blocks(Towers, _), Count) :-
    length(Towers, Length),
    Length >= Count.

%!  strays_at_least(+State, +Count) is semidet.
%   So many blocks stand outside the tallest tower.
strays_at_least(blocks(Towers, _), Count) :-
    append(Towers, Blocks),
    length(Blocks, All),
    tallest(Towers, Top),
    All - Top >= Count.

%!  goal_on(+State, -Upper, -Lower) is semidet.
goal_on(blocks(_, on(Upper, Lower)), Upper, Lower).

action(move(block, block)).

root(goal_on(+state, -block, -block)).

test(floor(+block)).
test(clear(+state, +block)).
test(highest(+state, +block)).
test(on(+state, +block, +block)).
test(above(+state, +block, +block)).
test(towers_at_least(+state, Count)) :- between(2, 5, Count).
test(strays_at_least(+state, Count)) :- between(2, 4, Count).
test(floor(-block)).
test(clear(+state, -block)).
test(highest(+state, -block)).
test(on(+state, +block, -block)).
test(on(+state, -block, +block)).
test(above(+state, -block, +block)).
