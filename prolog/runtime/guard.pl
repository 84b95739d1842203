:- module(csrl_guard,
          [ start_guard/2,              % +InferenceLimit, :GiveUp
            guarded/2,                  % :Goal, +Blame
            attempt/2,                  % -Guard, :Goal
            guarded_load/1,             % :Goal
            drew_nothing/2,             % +Guard, +Random
            measured/2,                 % :Goal, -Spent
            inferences_from_now/2,      % +Count, -Deadline
            before/1                    % +Deadline
          ]).
:- use_module(library(prolog_wrap)).
:- use_module(clock).
:- use_module(errors).
:- set_prolog_flag(optimise, true).

/** <module> Keep a user's goals within bounds

Guarding every call would take longer than most tests do. So attempt/2 first
runs a whole episode under one limit, with Guard = `unguarded`. Only if that
goes wrong is the episode played again, from the same random state, with Guard =
`guarded`: then each call has a limit of its own, and an error names the call.
*/

:- meta_predicate start_guard(+, 1), guarded(0, +), guarded_load(0), attempt(-, 0), measured(0, -).
:- dynamic inference_limit/1, always_guarded/0, legal_action_draws/0.

%!  start_guard(+InferenceLimit, :GiveUp) is det.
%   GiveUp is as in start_clock/2.
start_guard(Limit, GiveUp) :-
    assertz(inference_limit(Limit)),
    set_stream(user_input, eof_action(error)),      % otherwise a prompt would repeat for ever
    wrap_predicate(system:halt(_), csrl, _, throw(csrl_stop("called halt. Remove that call."))),
    wrap_predicate(system:abort, csrl, _, throw(csrl_stop("called abort. Remove that call."))),
    time_limit(Limit, Seconds),
    start_clock(Seconds, GiveUp).

time_limit(Inferences, Seconds) :-
    Seconds is max(10, Inferences // 5_000_000).

%!  guarded_load(:Goal) is semidet.
%   Run Goal, which loads a file, within limits that are wider than a call's.
guarded_load(Goal) :-
    inference_limit(Limit),
    Allowance is max(Limit, 300_000_000),
    time_limit(Allowance, Seconds),
    with_patience(Seconds, bounded(Goal, Allowance, Seconds)).

%!  guarded(:Goal, +Blame) is semidet.
%   Call a user's Goal once. Blame is blame(Location, Subject, Call), where
%   Location may be defined(Head), and is only read if Goal goes wrong.
guarded(Goal, Blame) :-
    inference_limit(Limit),
    time_limit(Limit, Seconds),
    trim_tables,
    catch(bounded(Goal, Limit, Seconds), Exception, blame(Blame, Exception)).

blame(_, Exception) :-
    Exception = csrl_error(_, _, _),            % it already names its place and its cause
    !,
    throw(Exception).
blame(blame(Source, Subject, Call), Exception) :-
    (   Source = defined(Head)
    ->  predicate_location(Head, Location)
    ;   Location = Source
    ),
    describe_exception(Exception, Cause),
    complain_of_call(Location, '~w ~w', [Subject, Cause], Call).

%!  attempt(-Guard, :Goal) is semidet.
%   Run Goal, which passes Guard down to each call of a user's predicate.
attempt(guarded, Goal) :-
    always_guarded,
    !,
    once(Goal).
attempt(Guard, Goal) :-
    inference_limit(Limit),
    Allowance is min(Limit, 5_000_000),
    trim_tables,
    random_property(state(Random)),
    catch(( Guard = unguarded, bounded(Goal, Allowance, 2) ), Exception, true),
    (   var(Exception)
    ->  true
    ;   set_random(state(Random)),
        Guard = guarded,
        once(Goal),
        retry_passed(Exception)
    ).

% The unguarded run raised an exception, but the guarded one passed. Either many correct
% calls went over the shared limit together, or the fault only shows sometimes.
retry_passed(csrl_limit(_, _)) :-
    !,
    assertz(always_guarded).
retry_passed(error(resource_error(private_table_space), _)) :-
    !.
% No test drew a number, so legal_action/2 did. It may shuffle its answers.
retry_passed(csrl_drew) :-
    !,
    assertz(legal_action_draws).
retry_passed(Exception) :-
    Exception = csrl_error(_, _, _),
    !,
    throw(Exception).
retry_passed(Exception) :-
    describe_exception(Exception, Cause),
    complain(nowhere, 'a goal ~w It passed when tried again, so it is not pure: run csrl check.',
             [Cause]).

%!  drew_nothing(+Guard, +Random) is det.
%   Throw csrl_drew if a random number was drawn since the random state was Random.
%   Guarded calls are checked one by one instead, by solutions/6.
drew_nothing(Guard, Random) :-
    (   ( random_property(state(Random)) ; Guard == guarded ; legal_action_draws )
    ->  true
    ;   throw(csrl_drew)
    ).

% Tables over states that never repeat would grow until they were full.
trim_tables :-
    statistics(table_space_used, Used),
    (   Used > 0,
        current_prolog_flag(table_space, Space),
        Used > Space // 4
    ->  abolish_all_tables
    ;   true
    ).

%!  measured(:Goal, -Spent) is nondet.
%   Spent is the Seconds-Inferences that Goal took.
measured(Goal, Seconds-Inferences) :-
    get_time(Start),
    statistics(inferences, Before),
    call(Goal),
    statistics(inferences, After),
    get_time(End),
    Seconds is End - Start,
    Inferences is After - Before - 2.           % the measurement itself takes two

%!  inferences_from_now(+Count, -Deadline) is det.
%!  before(+Deadline) is semidet.
%   The deadline is counted in inferences, so that results do not depend on the machine.
inferences_from_now(Count, Deadline) :-
    statistics(inferences, Now),
    Deadline is Now + Count.

before(Deadline) :-
    statistics(inferences, Now),
    Now < Deadline.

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
