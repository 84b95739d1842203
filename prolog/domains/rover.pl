/** <module> A rover with costly sensors

The rover crosses twelve legs: four of plain, four of slope and four of ridge.
Each leg may hide a hazard. A state is leg(Number, Hazard, Hint, Echo), with the
truth and the readings of the two noisy sensors, or else `arrived` or `wrecked`.

Arriving earns 10. Every leg takes time, and a hazard costs more the further on
it is met; driving fast into one on the ridge ends the trip.
*/

:- use_module(library(lists)).
:- use_module(library(random)).
:- set_prolog_flag(optimise, true).

hidden_state.
default_cost(0.02).

legs(12).

%!  terrain(+State, ?Terrain) is semidet.
terrain(leg(Number, _, _, _), Terrain) :-
    (   Number =< 4 -> Terrain = plain
    ;   Number =< 8 -> Terrain = slope
    ;   Terrain = ridge
    ).

hazard_chance(0.2).

% alarm_chance(Sensor, Hazard, Chance)
alarm_chance(camera, true, 0.7).
alarm_chance(camera, false, 0.25).
alarm_chance(sonar, true, 0.9).
alarm_chance(sonar, false, 0.1).

% time_cost(Action, Cost)
time_cost(fast, 0.1).
time_cost(creep, 0.4).
time_cost(go_round, 1.0).

% damage(Terrain, Action, Cost), on meeting a hazard
damage(plain, fast, 1.0).
damage(plain, creep, 0.3).
damage(slope, fast, 4.0).
damage(slope, creep, 1.2).
damage(ridge, creep, 3.0).

initial_state(State) :-
    new_leg(1, State).

% The readings are drawn here, so that a test gives the same answer each time.
new_leg(Number, leg(Number, Hazard, Hint, Echo)) :-
    hazard_chance(Chance),
    draw(Chance, Hazard),
    reading(camera, Hazard, Hint),
    reading(sonar, Hazard, Echo).

reading(Sensor, Hazard, Alarm) :-
    once(alarm_chance(Sensor, Hazard, Chance)),
    draw(Chance, Alarm).

draw(Chance, Outcome) :-
    ( random_float < Chance -> Outcome = true ; Outcome = false ).

legal_action(leg(_, _, _, _), Action) :-
    time_cost(Action, _).

transition(State, Action, Next, Reward) :-
    State = leg(Number, Hazard, _, _),
    terrain(State, Terrain),
    time_cost(Action, Time),
    ( Hazard == true, damage(Terrain, Action, Damage) -> true ; Damage = 0 ),
    (   Hazard-Terrain-Action == true-ridge-fast
    ->  Next = wrecked, Prize = 0
    ;   legs(Number)
    ->  Next = arrived, Prize = 10
    ;   Following is Number + 1, new_leg(Following, Next), Prize = 0
    ),
    Reward is Prize - Time - Damage.

success(arrived).

%!  draw_state(+State) is det.
draw_state(State) :-
    State = leg(Number, Hazard, Hint, Echo),
    !,
    legs(Legs),
    forall(between(1, Legs, Leg),
           ( terrain(leg(Leg, _, _, _), Terrain),
             memberchk(Terrain-Ground, [plain-'_', slope-'/', ridge-'^']),
             ( Leg == Number -> write('R') ; write(Ground) )
           )),
    format('~nhidden: hazard ~w, camera ~w, sonar ~w', [Hazard, Hint, Echo]).
draw_state(Ending) :-
    write(Ending).

                /*  Sensors  */

%!  camera_alarm(+State) is semidet.
%   A free hint.
camera_alarm(leg(_, _, true, _)).

%!  sonar_alarm(+State) is semidet.
%   Cheap, and wrong one time in ten.
sonar_alarm(leg(_, _, _, true)).

%!  lidar_alarm(+State) is semidet.
%   Dear and exact.
lidar_alarm(leg(_, true, _, _)).

%!  past_leg(+State, +Leg) is semidet.
past_leg(leg(Number, _, _, _), Leg) :-
    Number > Leg.

action(Action) :- time_cost(Action, _).

:- multifile test/1, test/2.

test(terrain(+state, Terrain)) :- member(Terrain, [plain, slope, ridge]).
test(past_leg(+state, Leg)) :- between(9, 11, Leg).
test(camera_alarm(+state)).
test(sonar_alarm(+state), [uses([sonar])]).
test(lidar_alarm(+state), [uses([lidar])]).

price(sonar, 1).
price(lidar, 5).
