% Dock or reject a lorry. Its tests use each form that a mode may take.
:- op(700, xfx, outweighs).

initial_state(lorry(Crates, Paper)) :-
    findall(crate(Id, Label, Kilos),
            ( member(Id, [a, b]),
              random_member(Label, ['Dry Goods', 'it''s, (fragile)', 'été']),
              random_between(-1, 2, Kilos) ),
            Crates),
    random_member(Paper, [form-1, form-(-2), "X", [a|b]]).

legal_action(lorry(Crates, _), 'Unload'(Id)) :- member(crate(Id, _, _), Crates).
legal_action(lorry(_, _), 'send back').

transition(Lorry, Action, done, Reward) :- once(reward(Lorry, Action, Reward)).

reward(_, 'send back', 0).
reward(Lorry, _, -8) :- paper(Lorry, form-(-2)).
reward(Lorry, 'Unload'(Id), -4) :- labelled(Lorry, Id, 'it''s, (fragile)').
reward(Lorry, 'Unload'(Id), 9) :- heavier(Lorry, Id, _).
reward(Lorry, 'Unload'(Id), 4) :- 'net weight'(Lorry, Id, Kilos), Kilos outweighs 0.
reward(_, _, -2).

paper(lorry(_, Paper), Paper).
labelled(lorry(Crates, _), Id, Label) :- member(crate(Id, Label, _), Crates).
'net weight'(lorry(Crates, _), Id, Kilos) :- member(crate(Id, _, Kilos), Crates).
heavier(Lorry, Id, Other) :-
    'net weight'(Lorry, Id, More), 'net weight'(Lorry, Other, Less), More outweighs Less.
More outweighs Less :- More > Less.

default_cost(0.05).

action('Unload'(crate)).
action('send back').
test(paper(+state, #(paper)), [uses(['front desk'])]).
test(labelled(+state, +crate, #(label)), [uses(['front desk', scanner]), level(1)]).
test(heavier(+state, +crate, -crate), [cost(2), level(2)]).
test(('net weight'(+state, +crate, Kilos), Kilos outweighs #(kilos)), [cost(1.5), level(1)]).

constant(paper, Paper) :- member(Paper, [form-1, form-(-2), "X", [a|b]]).
constant(label, Label) :- member(Label, ['Dry Goods', 'it''s, (fragile)', 'été']).
constant(kilos, Kilos) :- between(-1, 1, Kilos).

price('front desk', 0.5).
price(scanner, 3).
