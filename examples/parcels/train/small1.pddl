(define (problem small1) (:domain parcels)
  (:objects
    x1 - parcel p1 p2 p3 - place)
  (:init (hands-free) (courier-at p2)
    (street p2 p1) (street p1 p2) (street p3 p1) (street p1 p3)
    (at x1 p2))
  (:goal (and
    (at x1 p1))))
