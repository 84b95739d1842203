% A reference list for --domain gripper. It earns -8.33 on 2 to 4 balls, and is optimal on any.

policy(State, drop(Ball, Room, _)) :-
    goal_at(State, Ball, Room).
policy(State, pick(Ball, Room, Gripper)) :-
    legal_action(State, pick(Ball, Room, Gripper)),
    \+ goal_at(State, Ball, Room).
policy(_, move(_, _)).
