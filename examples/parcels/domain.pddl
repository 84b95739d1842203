; A courier on a bicycle carries one parcel at a time, along two-way streets.
(define (domain parcels)
  (:requirements :strips :typing)
  (:types parcel place)
  (:predicates (courier-at ?p - place) (street ?a ?b - place)
               (at ?x - parcel ?p - place) (carrying ?x - parcel) (hands-free))
  (:action ride
    :parameters (?from ?to - place)
    :precondition (and (courier-at ?from) (street ?from ?to))
    :effect (and (courier-at ?to) (not (courier-at ?from))))
  (:action collect
    :parameters (?x - parcel ?p - place)
    :precondition (and (courier-at ?p) (at ?x ?p) (hands-free))
    :effect (and (carrying ?x) (not (at ?x ?p)) (not (hands-free))))
  (:action deliver
    :parameters (?x - parcel ?p - place)
    :precondition (and (courier-at ?p) (carrying ?x))
    :effect (and (at ?x ?p) (hands-free) (not (carrying ?x)))))
