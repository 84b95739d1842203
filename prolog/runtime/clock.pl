:- module(csrl_clock,
          [ start_clock/2,              % +Patience, :GiveUp
            with_patience/2,            % +Seconds, :Goal
            off_the_clock/1,            % :Goal
            bounded/3,                  % :Goal, +Inferences, +Seconds
            in_user_code/0
          ]).
:- set_prolog_flag(optimise, true).

/** <module> Stop a goal that takes too many inferences, or too long

Sleeping, waiting for input and big-number arithmetic take time but no
inferences. So a second thread interrupts the main one each second, to count the time.
*/

:- meta_predicate start_clock(+, 1), with_patience(+, 0), off_the_clock(0), bounded(0, +, +).

%!  start_clock(+Patience, :GiveUp) is det.
%   Loading and some foreign calls cannot be interrupted. Once one has taken
%   more than Patience seconds, the clock's thread calls GiveUp(Patience).
start_clock(Patience, GiveUp) :-
    nb_setval(csrl_clock, stopped),
    set_flag(csrl_patience, Patience),
    thread_self(Main),
    thread_create(keep_time(Main, GiveUp), _, [alias(csrl_clock), detached(true)]).

%!  with_patience(+Seconds, :Goal) is semidet.
%   Run Goal with Seconds as the Patience of start_clock/2. Meanwhile the clock does
%   not wake a blocked system call, such as a read from a pipe.
with_patience(Seconds, Goal) :-
    setup_call_cleanup(( flag(csrl_patience, Usual, Seconds), prolog_alert_signal(Signal, 0) ),
                       once(Goal),
                       ( set_flag(csrl_patience, Usual), prolog_alert_signal(_, Signal) )).

%!  off_the_clock(:Goal) is semidet.
%   Run Goal, which waits for Python, without counting its time.
off_the_clock(Goal) :-
    b_getval(csrl_clock, Clock),
    b_setval(csrl_clock, stopped),
    with_patience(1.0Inf, sig_atomic(Goal)),
    b_setval(csrl_clock, Clock).

%!  bounded(:Goal, +Inferences, +Seconds) is semidet.
%   @throws csrl_limit(Amount, Unit) if Goal goes over either limit.
bounded(Goal, Inferences, Seconds) :-
    b_setval(csrl_clock, clock(0, Seconds)),
    call_with_inference_limit(Goal, Inferences, Result),
    !,
    b_setval(csrl_clock, stopped),
    (   Result == inference_limit_exceeded
    ->  throw(csrl_limit(Inferences, inferences))
    ;   true
    ).

%!  in_user_code is semidet.
%   A user's goal is running, within bounded/3 or in a thread that it started.
in_user_code :-
    \+ nb_current(csrl_clock, stopped).

keep_time(Main, GiveUp) :-
    repeat,
    sleep(1),
    thread_signal(Main, tick),
    await_tick(0, GiveUp),
    fail.

% Waiting a second at a time leaves out any time for which the machine was suspended.
await_tick(Waited, GiveUp) :-
    get_flag(csrl_patience, Patience),
    (   thread_get_message(csrl_clock, ticked, [timeout(1)])
    ->  true
    ;   Waited < Patience
    ->  Longer is Waited + 1,
        await_tick(Longer, GiveUp)
    ;   call(GiveUp, Patience)
    ).

tick :-
    thread_send_message(csrl_clock, ticked),
    b_getval(csrl_clock, Clock),
    (   Clock = clock(Ticks, Seconds)
    ->  Next is Ticks + 1,
        nb_setarg(1, Clock, Next),
        ( Next > Seconds -> throw(csrl_limit(Seconds, seconds)) ; true )
    ;   true
    ).
