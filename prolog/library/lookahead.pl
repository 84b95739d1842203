:- module(lookahead, [search_prefers/3]).
:- use_module(library(apply)).
:- use_module(library(heaps)).
:- use_module(library(lists)).
:- use_module(library(pairs)).
:- use_module(library(random)).
:- set_prolog_flag(optimise, true).

/** <module> Look-ahead for any domain whose state the agent knows

The search simulates from the true state. It grows a graph, in which equal
states are one node, until its effort is used, and then backs the values up.

  - search(Nodes, Numbers, Count, Left, Effort) holds the nodes by number, each
    state's number, and the transitions that are left.
  - node(State, Route, Edges, Value) has the Edges `open` until its actions are tried.
  - route(Depth, Surprise, Gain) is the first way found to a node. Surprise is
    minus the logarithm of its chance, and Gain is the sum of its rewards.
  - edge(Action, Kind, Draws) is `sure` or `random`, and a draw is Number-Reward.
*/

teacher(search_prefers(+state, +action, Effort), [uses([search(Effort)]), level(Level)]) :-
    nth1(Level, [10, 100, 1000, 10000], Effort).

price(search(Effort), Effort) :-
    integer(Effort).

%!  search_prefers(+State, +Action, +Effort) is semidet.
%   No action does better in a search of so many transitions, and some does worse.
search_prefers(State, Action, Effort) :-
    variant_sha1(Effort-State, Key),
    answers(Known),
    (   trie_lookup(Known, Key, Preferred)
    ->  true
    ;   with_own_chance(Key, preferred(State, Effort, Preferred)),
        trie_insert(Known, Key, Preferred)
    ),
    memberchk(Action, Preferred).

answers(Trie) :-
    (   nb_current(lookahead_answers, Trie),
        trie_property(Trie, value_count(Count)),
        Count < 100_000
    ->  true
    ;   trie_new(Trie),
        nb_setval(lookahead_answers, Trie)
    ).

% The same numbers for the same question, and none of the episode's.
with_own_chance(Key, Goal) :-
    random_property(state(Before)),
    atom_concat('0x', Key, Hexadecimal),
    atom_number(Hexadecimal, Seed),
    setup_call_cleanup(set_random(seed(Seed)), once(Goal), set_random(state(Before))).

preferred(State, Effort, Preferred) :-
    Size is Effort + 1,
    functor(Nodes, nodes, Size),
    trie_new(Numbers),
    Search = search(Nodes, Numbers, 0, Effort, Effort),
    node_number(Search, State, Root),
    arg(Root, Nodes, node(_, route(0, 0, 0), _, _)),
    search(Search, [Root], 2),
    trie_destroy(Numbers),
    arg(Root, Nodes, node(_, _, Edges, _)),
    best_actions(Search, Edges, Preferred).

has_heuristic :-
    current_predicate(_, lookahead:heuristic(_, _)).

estimate(State, Value) :-
    Goal = heuristic(State, Found),
    ( call(Goal), number(Found) -> Value = Found ; Value = 0 ).

                /*  Growing the graph  */

% Effort that is left once no node is open goes to more draws, which may find new nodes.
search(Search, Open, Draws) :-
    empty_heap(Empty),
    ( has_heuristic -> Orders = [near-Empty, good-Empty] ; Orders = [near-Empty] ),
    arg(1, Search, Nodes),
    maplist(enqueue(Nodes, Open), Orders, Queues),
    grow(Search, Queues),
    (   Draws =< 32,
        draw_again(Search, Draws, New)
    ->  More is 2 * Draws,
        search(Search, New, More)
    ;   true
    ).

% The queues take turns to give the node whose actions are tried next.
grow(Search, [Order-Queue0|Others]) :-
    Search = search(Nodes, _, _, Left, _),
    Left > 0,
    get_from_heap(Queue0, _, Number, Queue),
    !,
    arg(Number, Nodes, Node),
    (   arg(3, Node, open)
    ->  expand(Search, Node, New),
        append(Others, [Order-Queue], Turns),
        maplist(enqueue(Nodes, New), Turns, Queues)
    ;   Queues = [Order-Queue|Others]
    ),
    grow(Search, Queues).
grow(_, _).

enqueue(Nodes, New, Order-Queue0, Order-Queue) :-
    foldl(enqueue_one(Nodes, Order), New, Queue0, Queue).

enqueue_one(Nodes, Order, Number, Queue0, Queue) :-
    arg(Number, Nodes, node(State, route(Depth, Surprise, Gain), Edges, _)),
    (   Edges \== open
    ->  Queue = Queue0
    ;   (   Order == near
        ->  Rank is float(Depth + Surprise / 2)
        ;   estimate(State, Value),
            Rank is float(-Gain - Value)
        ),
        Later is -Number,
        ( Order == near -> Priority = Rank-Number ; Priority = Rank-Later ),
        add_to_heap(Queue0, Priority, Number, Queue)
    ).

% A node whose actions cannot all be tried stays open, unless it is the first.
expand(Search, Node, New) :-
    Search = search(_, _, _, Left, Effort),
    Node = node(State, Route, _, _),
    findall(Action, legal_action(State, Action), Found),
    sort(Found, Legal),
    length(Legal, Count),
    arg(1, Route, Depth),
    (   Count =< Left -> Actions = Legal
    ;   Depth =:= 0 -> random_permutation(Legal, Shuffled), first(Left, Shuffled, Actions)
    ;   Actions = []
    ),
    (   Actions == []
    ->  setarg(4, Search, 0),
        New = []
    ;   % Chance near the first node matters most, so it gets the most draws.
        Wanted is max(2, integer(sqrt(Effort) / 2) >> (2 * Depth)),
        Width is max(1, min(Wanted, Left // (2 * Count))),
        maplist(new_edge(Search, State, Width), Actions, Edges),
        setarg(3, Node, Edges),
        foldl(new_nodes(Search, Route), Edges, New, [])
    ).

first(Count, List, First) :-
    length(First, Count),
    append(First, _, List).

new_edge(Search, State, Width, Action, edge(Action, Kind, [Draw|Draws])) :-
    random_property(state(Random)),
    draw(Search, State, Action, Draw),
    (   random_property(state(Random))
    ->  Kind = sure, Draws = []
    ;   Kind = random,
        More is Width - 1,
        length(Draws, More),
        maplist(draw(Search, State, Action), Draws)
    ).

draw(Search, State, Action, Number-Reward) :-
    arg(4, Search, Left),
    Fewer is Left - 1,
    setarg(4, Search, Fewer),
    once(transition(State, Action, Next, Reward)),
    node_number(Search, Next, Number).

node_number(Search, State, Number) :-
    Search = search(Nodes, Numbers, Count, _, _),
    (   trie_lookup(Numbers, State, Number)
    ->  true
    ;   Number is Count + 1,
        setarg(3, Search, Number),
        trie_insert(Numbers, State, Number),
        ( \+ legal_action(State, _) -> Edges = [] ; Edges = open ),
        arg(Number, Nodes, node(State, _, Edges, 0))
    ).

% Give a route to each node that the edge is the first to reach.
new_nodes(Search, Route, edge(_, _, Draws), New, Later) :-
    length(Draws, Width),
    msort(Draws, Sorted),
    clumped(Sorted, Outcomes),
    foldl(new_node(Search, Route, Width), Outcomes, New, Later).

new_node(Search, route(Depth0, Surprise0, Gain0), Width, Number-Reward-Times, New, Later) :-
    arg(1, Search, Nodes),
    arg(Number, Nodes, node(_, Route, _, _)),
    (   var(Route)
    ->  Depth is Depth0 + 1,
        Surprise is Surprise0 - log(Times / Width),
        Gain is Gain0 + Reward,
        Route = route(Depth, Surprise, Gain),
        New = [Number|Later]
    ;   New = Later
    ).

% Fails if no edge is random, or the effort will not stretch to a draw for each.
draw_again(Search, Most, New) :-
    Search = search(Nodes, _, Count, Left, _),
    findall(Number-Place,
            ( Left > 0,
              between(1, Count, Number),
              arg(Number, Nodes, node(_, _, Edges, _)),
              is_list(Edges),
              nth1(Place, Edges, edge(_, random, _))
            ),
            Random),
    length(Random, Size),
    Size > 0,
    Each is min(Left // Size, Most),
    Each > 0,
    foldl(draw_more(Search, Each), Random, New, []).

draw_more(Search, Count, Number-Place, New, Later) :-
    arg(1, Search, Nodes),
    arg(Number, Nodes, node(State, Route, Edges, _)),
    nth1(Place, Edges, Edge),
    Edge = edge(Action, _, Before),
    length(More, Count),
    maplist(draw(Search, State, Action), More),
    append(More, Before, Draws),
    setarg(3, Edge, Draws),
    new_nodes(Search, Route, Edge, New, Later).

                /*  Backing values up  */

best_actions(Search, Edges, Preferred) :-
    is_list(Edges),
    Search = search(Nodes, _, Count, _, _),
    findall(Number, between(1, Count, Number), Numbers),
    maplist(numbered(Nodes), Numbers, All),
    gamma(Gamma),
    first_values(All, Gamma),
    include(is_expanded, All, Expanded),
    reverse(Expanded, Backwards),
    sweep(30, Backwards, Nodes, Gamma),
    maplist(edge_value(Nodes, Gamma), Edges, Values),
    max_list(Values, Best),
    Least is Best - 1.0e-9 * abs(Best),
    min_list(Values, Worst),
    Worst < Least,
    !,
    pairs_keys_values(Pairs, Values, Edges),
    findall(Action, ( member(Value-edge(Action, _, _), Pairs), Value >= Least ), Preferred).
best_actions(_, _, []).

numbered(Nodes, Number, Node) :-
    arg(Number, Nodes, Node).

is_expanded(node(_, _, [_|_], _)).

% A little discount makes sooner better, even where the rewards do not.
gamma(Gamma) :-
    Goal = discount(Own),
    ( current_predicate(_, lookahead:Goal), call(Goal) -> Gamma is min(Own, 0.99) ; Gamma = 0.99 ).

% With no heuristic, an episode is taken to go on at its commonest reward, to one depth for all.
% So a route that was followed further looks neither better nor worse for that.
first_values(Nodes, Gamma) :-
    findall(Reward,
            ( member(node(_, _, [Edge|Edges], _), Nodes),
              member(edge(_, _, [_-Reward|_]), [Edge|Edges])
            ),
            Rewards),
    msort(Rewards, Sorted),
    clumped(Sorted, Counts),
    sort(2, @>=, Counts, [Usual-_|_]),
    (   has_heuristic
    ->  maplist(start_from_estimate, Nodes)
    ;   last(Nodes, node(_, route(Deepest, _, _), _, _)),
        Far is 2 * Deepest + 2,
        maplist(start_from_usual(Usual, Far, Gamma), Nodes)
    ),
    ( Usual < 0 -> Endless is Usual / (1 - Gamma), maplist(start_low(Endless), Nodes) ; true ).

% Values rise to the truth in a few sweeps. Round a loop, they would fall only a step at a time.
start_low(Endless, Node) :-
    (   is_expanded(Node)
    ->  arg(4, Node, Guess), Low is min(Guess, Endless), setarg(4, Node, Low)
    ;   true
    ).

start_from_estimate(Node) :-
    Node = node(State, _, Edges, _),
    ( Edges == [] -> true ; estimate(State, Value), setarg(4, Node, Value) ).

start_from_usual(Reward, Far, Gamma, Node) :-
    Node = node(_, route(Depth, _, _), Edges, _),
    (   Edges == []
    ->  true
    ;   Value is Reward * (1 - Gamma ** max(Far - Depth, 0)) / (1 - Gamma),
        setarg(4, Node, Value)
    ).

sweep(Most, Expanded, Nodes, Gamma) :-
    foldl(back_up(Nodes, Gamma), Expanded, settled, Outcome),
    (   Outcome == changed, Most > 1
    ->  Fewer is Most - 1,
        reverse(Expanded, OtherWay),
        sweep(Fewer, OtherWay, Nodes, Gamma)
    ;   true
    ).

back_up(Nodes, Gamma, Node, Outcome0, Outcome) :-
    Node = node(_, _, Edges, Old),
    best_value(Edges, Nodes, Gamma, -1.0e300, New),
    (   abs(New - Old) > 1.0e-4 * abs(New) -> Outcome = changed ; Outcome = Outcome0 ),
    setarg(4, Node, New).

best_value([], _, _, Best, Best).
best_value([Edge|Edges], Nodes, Gamma, Best0, Best) :-
    edge_value(Nodes, Gamma, Edge, Value),
    Best1 is max(Best0, Value),
    best_value(Edges, Nodes, Gamma, Best1, Best).

edge_value(Nodes, Gamma, edge(_, _, Draws), Value) :-
    mean_value(Draws, Nodes, Gamma, 0, 0, Value).

mean_value([], _, _, Sum, Count, Mean) :-
    Mean is Sum / Count.
mean_value([Number-Reward|Draws], Nodes, Gamma, Sum0, Count0, Mean) :-
    arg(Number, Nodes, node(_, _, _, Onward)),
    Sum is Sum0 + Reward + Gamma * Onward,
    Count is Count0 + 1,
    mean_value(Draws, Nodes, Gamma, Sum, Count, Mean).
