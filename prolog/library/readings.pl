/*  The readings of an environment's observation, which is a number, a list, or for a Dict a list
    of Key=Value. reading_path/2 has the indices and keys that lead to each.

    This file has no module header, since an export holds a copy of it.
*/

%!  reading(+Observation, +Name, ?Number) is semidet.
%   A whole number may come as a float, so a given Number is compared by its value.
reading(Observation, Name, Number) :-
    reading_path(Name, Steps),
    foldl(observation_part, Steps, Observation, Found),
    ( number(Number) -> Number =:= Found ; Number = Found ).

%!  reading_is(+Observation, +Name, +Value) is semidet.
reading_is(Observation, Name, Value) :-
    reading(Observation, Name, Value).

observation_part(Step, Whole, Part) :-
    ( Whole = [_=_|_] -> memberchk(Step=Part, Whole) ; nth0(Step, Whole, Part) ).
