(define (problem small3) (:domain parcels)
  (:objects
    x1 x2 - parcel p1 p2 p3 p4 - place)
  (:init (hands-free) (courier-at p2)
    (street p2 p1) (street p1 p2) (street p3 p2) (street p2 p3) (street p4 p2) (street p2 p4)
    (at x1 p1) (at x2 p4))
  (:goal (and
    (at x1 p3) (at x2 p2))))
