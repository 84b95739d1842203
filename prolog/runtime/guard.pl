:- module(csrl_guard,
          [ start_guard/1,              % +InferenceLimit
            guarded/2,                  % :Goal, +Blame
            attempt/2,                  % -Care, :Goal
            in_user_code/0,
            inferences_from_now/2,      % +Count, -Deadline
            before/1,                   % +Deadline
            inference_limit/1           % -Limit
          ]).
:- use_module(library(prolog_wrap)).
:- use_module(errors).
:- set_prolog_flag(optimise, true).

/** <module> Keep a user's goals within bounds

Guarding every call would take longer than most tests do. So attempt/2 first
runs a whole episode under one guard, with Care = `quick`. Only if that goes
wrong is the episode played again, from the same random state, with Care =
`careful`: then each call has a guard of its own, which names the culprit.
*/

:- meta_predicate guarded(0, +), attempt(-, 0), bounded(0, +, +).
:- dynamic inference_limit/1, always_careful/0.

%!  start_guard(+InferenceLimit) is det.
start_guard(Limit) :-
    assertz(inference_limit(Limit)),
    nb_setval(csrl_clock, stopped),
    wrap_predicate(system:halt(_), csrl, _, throw(csrl_stop("called halt. Remove that call."))),
    wrap_predicate(system:abort, csrl, _, throw(csrl_stop("called abort. Remove that call."))),
    thread_self(Main),
    thread_create(keep_time(Main), _, [alias(csrl_clock), detached(true)]).

%!  guarded(:Goal, +Blame) is semidet.
%   Call a user's Goal once. Blame is blame(Place, Subject, Call), where
%   Place may be defined(Head), and is only read if Goal goes wrong.
guarded(Goal, Blame) :-
    inference_limit(Limit),
    Seconds is max(10, Limit // 5_000_000),
    catch(bounded(Goal, Limit, Seconds), Exception, blame(Blame, Exception)).

blame(blame(Source, Subject, Call), Exception) :-
    (   Source = defined(Head)
    ->  predicate_place(Head, Place)
    ;   Place = Source
    ),
    explain_stop(Exception, Cause),
    brief(Call, Text),
    complain(Place, '~w ~w The call was ~w', [Subject, Cause, Text]).

explain_stop(csrl_limit(Amount, Unit), Cause) :-
    !,
    format(string(Cause),
           'did not finish within ~D ~w. Does it loop? If not, raise --inference-limit.',
           [Amount, Unit]).
explain_stop(Exception, Cause) :-
    describe_exception(Exception, Cause).

%!  attempt(-Care, :Goal) is semidet.
%   Run Goal, which passes Care down to each call of a user's predicate.
attempt(careful, Goal) :-
    always_careful,
    !,
    once(Goal).
attempt(Care, Goal) :-
    inference_limit(Limit),
    Allowance is min(Limit, 5_000_000),
    random_property(state(Random)),
    catch(( Care = quick, bounded(Goal, Allowance, 2) ), Exception, true),
    (   var(Exception)
    ->  true
    ;   set_random(state(Random)),
        Care = careful,
        once(Goal),
        no_culprit(Exception)
    ).

% The calls were honest but many, or else the fault comes and goes.
no_culprit(csrl_limit(_, _)) :-
    !,
    assertz(always_careful).
no_culprit(Exception) :-
    Exception = csrl_error(_, _, _),
    !,
    throw(Exception).
no_culprit(Exception) :-
    describe_exception(Exception, Cause),
    complain(nowhere, 'a goal ~w It passed when tried again, so it is not pure: run csrl check.',
             [Cause]).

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
%   A user's goal is running, under a guard or in a thread that it started.
in_user_code :-
    \+ nb_current(csrl_clock, stopped).

%!  inferences_from_now(+Count, -Deadline) is det.
%!  before(+Deadline) is semidet.
%   A deadline that is counted in inferences falls alike on every machine.
inferences_from_now(Count, Deadline) :-
    statistics(inferences, Now),
    Deadline is Now + Count.

before(Deadline) :-
    statistics(inferences, Now),
    Now < Deadline.

% Big-number arithmetic takes time but no inferences, so a clock runs as well.
keep_time(Main) :-
    repeat,
    sleep(1),
    thread_signal(Main, tick),
    thread_get_message(ticked),
    fail.

tick :-
    thread_send_message(csrl_clock, ticked),
    b_getval(csrl_clock, Clock),
    (   Clock = clock(Ticks, Seconds)
    ->  Next is Ticks + 1,
        nb_setarg(1, Clock, Next),
        ( Next > Seconds -> throw(csrl_limit(Seconds, seconds)) ; true )
    ;   true
    ).

% A user's catch-all must not swallow the exceptions that stop a goal.
:- multifile user:goal_expansion/2.
:- dynamic user:goal_expansion/2.
:- public let_through/1.

user:goal_expansion(Catch, Checked) :-
    inference_limit(_),
    compound(Catch),
    compound_name_arguments(Catch, Name, [Goal, Ball, Recovery]),
    memberchk(Name, [catch, catch_with_backtrace]),
    \+ subsumes_term((csrl_guard:let_through(_), _), Recovery),
    Checked =.. [Name, Goal, Ball, (csrl_guard:let_through(Ball), Recovery)].

let_through(Ball) :-
    ( stops(Ball) -> throw(Ball) ; true ).

stops(inference_limit_exceeded).
stops(csrl_limit(_, _)).
stops(csrl_stop(_)).
