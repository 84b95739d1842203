/** <module> A rover whose sensors drain its battery

The rover crosses eight legs, and each may hide a hazard. A state is `arrived`,
or leg(Number, Hazard, Charge). The later the leg, the more a hazard costs, so
charge that is spent early is missed later. A sensor with too little reads `none`.
*/

:- use_module(library(lists)).
:- use_module(library(random)).

default_cost(0.02).
horizon(60).

initial_state(State) :-
    new_leg(1, 6, State).

new_leg(Number, Charge, leg(Number, Hazard, Charge)) :-
    ( maybe(0.3) -> Hazard = hazard ; Hazard = clear ).

legal_action(leg(_, _, _), Action) :-
    member(Action, [drive, go_round]).

% Going round takes time. Driving is quick, but a hazard costs as much as the leg's number.
transition(leg(Number, Hazard, Charge), Action, Next, Reward) :-
    (   Action == go_round -> Loss = 1.5
    ;   Hazard == hazard -> Loss = Number
    ;   Loss = 0
    ),
    (   Number =:= 8
    ->  Next = arrived, Reward is 10 - Loss
    ;   Following is Number + 1, new_leg(Following, Charge, Next), Reward is -Loss
    ).

% needs(Sensor, Charge)
needs(sonar, 1).
needs(lidar, 2).

sensing(leg(Number, Hazard, Charge), Sensor, leg(Number, Hazard, Left), 0) :-
    needs(Sensor, Needed),
    Left is Charge - Needed,
    Left >= 0.

%!  sonar(+State, -Ground) is semidet.
%   It is right 85% of the time.
sonar(leg(_, Hazard, Charge), Ground) :-
    Charge >= 1,
    ( maybe(0.85) -> Ground = Hazard ; select(Hazard, [hazard, clear], [Ground]) ).

%!  lidar(+State, -Ground) is semidet.
lidar(leg(_, Hazard, Charge), Hazard) :-
    Charge >= 2.

leg(leg(Number, _, _), Number).

charge(leg(_, _, Charge), Charge).

action(drive).
action(go_round).

sensor(sonar(+state, -ground), [cost(1), stale_after([drive, go_round])]).
sensor(lidar(+state, -ground), [cost(3), stale_after([drive, go_round])]).

test(leg(+state, -number)).
test(charge(+state, -number)).
