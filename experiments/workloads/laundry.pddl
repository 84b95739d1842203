; One washer and one dryer, each of which holds one load.
(define (domain laundry)
  (:requirements :strips :typing)
  (:types load)
  (:predicates (dirty ?x - load) (washing ?x - load) (drying ?x - load) (folded ?x - load)
               (washer-free) (dryer-free))
  (:action wash
    :parameters (?x - load)
    :precondition (and (dirty ?x) (washer-free))
    :effect (and (washing ?x) (not (dirty ?x)) (not (washer-free))))
  (:action dry
    :parameters (?x - load)
    :precondition (and (washing ?x) (dryer-free))
    :effect (and (drying ?x) (washer-free) (not (washing ?x)) (not (dryer-free))))
  (:action fold
    :parameters (?x - load)
    :precondition (drying ?x)
    :effect (and (folded ?x) (dryer-free) (not (drying ?x)))))
