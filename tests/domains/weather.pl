% A trader chooses a stall. The forecast tells much about the day's takings,
% but the square is the better stall in any weather.
initial_state(day(Weather)) :- random_member(Weather, [sun, rain]).
legal_action(day(_), Stall) :- member(Stall, [square, lane]).
transition(day(Weather), Stall, closed, Takings) :- takings(Weather, Stall, Takings).

takings(sun, square, 12).
takings(sun, lane, 10).
takings(rain, square, 2).
takings(rain, lane, 0).

sunny(day(sun)).

action(square).
action(lane).
test(sunny(+state), [cost(1)]).
