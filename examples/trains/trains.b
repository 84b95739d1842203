% Which trains are unsafe? The task for Aleph, with trains.f and trains.n.
:- modeh(1, unsafe(+train)).
:- modeb(*, car(+train, -car)).
:- modeb(1, closed(+car)).
:- modeb(1, load(+car, #cargo)).
:- modeb(1, brake_wear(+train, -percent)).
:- determination(unsafe/1, car/2).
:- determination(unsafe/1, closed/1).
:- determination(unsafe/1, load/2).
:- determination(unsafe/1, brake_wear/2).
:- [cars].
