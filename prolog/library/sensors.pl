/*  Sensors whose readings are remembered.

    This file has no module header, since it calls the domain of the module that
    it is loaded into. An export holds a copy of it.

    A memory is an ordered list of Sensor-kept(Age, Values), with the newest
    value first. The tests read the one that with_memory/1 last named. Under an
    episode's budget, it keeps the units that are left as the reading of `units_left`.
*/

:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(ordsets)).
:- use_module(library(pairs)).
:- use_module(library(terms)).

:- dynamic known_sensor/5, sensor_options/2, episode_budget/1.

%!  known_sensor(?Sensor, ?State, ?Value, ?Goal, ?StaleAfter) is nondet.
%   Goal reads Value in State. Sensor names it, as check(a) does.

%!  add_sensor(+Module, +Mode, +Options, :Constant) is det.
%   Know a sensor for each way that call(Constant, Type, Value) fills the + places of Mode.
add_sensor(Module, Mode, Options, Constant) :-
    Mode =.. [Name|Marks],
    foldl(sensor_place(State, Value), Marks, Arguments, Places, []),
    Goal =.. [Name|Arguments],
    pairs_values(Places, Named),
    Sensor =.. [Name|Named],
    ( memberchk(stale_after(Marked), Options) -> true ; Marked = [] ),
    maplist(stale_pattern(Places), Marked, Stale),
    forall(( maplist(fill_place(Constant), Places), \+ known_sensor(Sensor, _, _, _, _) ),
           ( assertz(known_sensor(Sensor, State, Value, Module:Goal, Stale)),
             assertz(sensor_options(Sensor, Options))
           )).

sensor_place(State, _, +state, State, Places, Places) :- !.
sensor_place(_, _, +Type, Variable, [Type-Variable|Places], Places) :- !.
sensor_place(_, Value, -_, Value, Places, Places) :- !.
sensor_place(_, _, Constant, Constant, [[]-Constant|Places], Places).

stale_pattern(Places, Marked, Action) :-
    foldsubterms(marked_place, Marked, Action, Places, _).

% Several marks of one type stand for its places in turn.
marked_place(Mark, Variable, Places, Rotated) :-
    subsumes_term(+_, Mark),
    Mark = +Type,
    selectchk(Type-Variable, Places, Others),
    append(Others, [Type-Variable], Rotated).

fill_place(Constant, Type-Value) :-
    ( Type == [] -> true ; call(Constant, Type, Value) ).

%!  legal_or_sense(+State, ?Action) is nondet.
%   The domain's legal actions, and while it has any, sense(Sensor) for each sensor.
legal_or_sense(State, Action) :-
    \+ subsumes_term(sense(_), Action),
    legal_action(State, Action).
legal_or_sense(State, sense(Sensor)) :-
    \+ \+ legal_action(State, _),
    known_sensor(Sensor, _, _, _, _),
    \+ ( episode_budget(Budget), left_after(Sensor, Left), Left < -1.0e-12 * Budget ).

left_after(Sensor, Left) :-
    units_left(_, Before),
    sensor_price(Sensor, Cost, Used),
    findall(Price, ( member(Key, Used), once(call(price, Key, Price)) ), Prices),
    sum_list([Cost|Prices], Units),
    Left is Before - Units.

%!  sensor_price(+Sensor, -Cost, -Keys) is det.
sensor_price(Sensor, Cost, Used) :-
    sensor_options(Sensor, Options),
    ( memberchk(cost(Cost), Options) -> true ; Cost = 0 ),
    findall(Key, ( member(uses(Keys), Options), member(Key, Keys) ), Listed),
    sort(Listed, Used).

%!  remembered_step(+State, +Memory, +Action, -Next, -NextMemory, -Reward) is semidet.
%   A sensor reads the state as it was before sensing/4 changed it. If it fails, it reads `none`.
remembered_step(State, Memory0, Action, Next, Memory, Reward) :-
    with_memory(Memory0),
    convlist(still_kept(Action), Memory0, Kept),
    (   Action = sense(Sensor)
    ->  once(known_sensor(Sensor, State, Value, Goal, _)),
        ( call(Goal) -> true ; Value = none ),
        with_reading(Sensor, Value, Kept, Read),
        paid_for(Sensor, Read, Memory),
        after_sensing(State, Sensor, Next, Reward)
    ;   transition(State, Action, Next, Reward),
        Memory = Kept
    ).

with_reading(Sensor, Value, Memory0, Memory) :-
    ( selectchk(Sensor-kept(_, Values), Memory0, Others) -> true ; Values = [], Others = Memory0 ),
    ord_add_element(Others, Sensor-kept(0, [Value|Values]), Memory).

paid_for(Sensor, Memory0, Memory) :-
    (   left_after(Sensor, Left)
    ->  ( selectchk(units_left-_, Memory0, Others) -> true ; Others = Memory0 ),
        ord_add_element(Others, units_left-kept(0, [Left]), Memory)
    ;   Memory = Memory0
    ).

after_sensing(State, Sensor, Next, Reward) :-
    Effect = sensing(State, Sensor, Next, Reward),
    ( current_predicate(sensing/4), call(Effect) -> true ; Next = State, Reward = 0 ).

still_kept(_, units_left-Kept, units_left-Kept) :- !.
still_kept(Action, Sensor-kept(Age0, Values), Sensor-kept(Age, Values)) :-
    once(known_sensor(Sensor, _, _, _, Stale)),
    \+ memberchk(Action, Stale),
    oldest_age(Oldest),
    Age is min(Age0 + 1, Oldest).

%!  oldest_age(-Steps) is det.
%   Ages stop here, so that states can repeat.
oldest_age(32).

%!  with_memory(+Memory) is det.
with_memory(Memory) :-
    b_setval(sensor_memory, Memory).

kept_reading(Sensor, Age, Values) :-
    b_getval(sensor_memory, Memory),
    (   ground(Sensor)
    ->  memberchk(Sensor-kept(Age, Values), Memory)
    ;   member(Sensor-kept(Age, Values), Memory)
    ).

                /*  Tests  */

%!  readings(+State, ?Sensor, -Values) is nondet.
%   The readings that are kept, newest first. They are [] for a sensor that has none.
readings(_, Sensor, Values) :-
    known_sensor(Sensor, _, _, _, _),
    ( kept_reading(Sensor, _, Kept) -> Values = Kept ; Values = [] ).

%!  units_left(+State, -Units) is semidet.
%   What the sensors may still cost in this episode, if it has a budget.
units_left(_, Units) :-
    episode_budget(Budget),
    ( kept_reading(units_left, _, [Left]) -> Units = Left ; Units = Budget ).

%!  unread(+State, ?Sensor) is nondet.
unread(State, Sensor) :-
    readings(State, Sensor, []).

%!  last_read(+State, ?Sensor, ?Value) is nondet.
last_read(_, Sensor, Value) :-
    kept_reading(Sensor, _, [Value|_]).

%!  leads(+State, ?Sensor, ?Value, +By) is nondet.
%   Value was read at least so many times more than any other.
leads(_, Sensor, Value, By) :-
    kept_reading(Sensor, _, Values),
    msort(Values, Sorted),
    clumped(Sorted, Counts),
    sort(2, @>=, Counts, [Value-Most|Others]),
    ( Others = [_-Second|_] -> Most - Second >= By ; Most >= By ).

%!  mean_read(+State, ?Sensor, -Mean) is nondet.
mean_read(_, Sensor, Mean) :-
    kept_reading(Sensor, _, Values),
    include(number, Values, [First|Others]),
    sum_list([First|Others], Sum),
    length([First|Others], Count),
    Mean is Sum / Count.

%!  read_at_least(+State, ?Sensor, +Times) is nondet.
read_at_least(_, Sensor, Times) :-
    kept_reading(Sensor, _, Values),
    length(Values, Count),
    Count >= Times.

%!  read_within(+State, ?Sensor, +Steps) is nondet.
%   It was used in one of the last so many decisions.
read_within(_, Sensor, Steps) :-
    kept_reading(Sensor, Age, _),
    Age < Steps.
