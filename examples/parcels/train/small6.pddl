(define (problem small6) (:domain parcels)
  (:objects
    x1 x2 x3 - parcel p1 p2 p3 p4 p5 - place)
  (:init (hands-free) (courier-at p5)
    (street p2 p1) (street p1 p2) (street p3 p1) (street p1 p3) (street p4 p2) (street p2 p4)
    (street p5 p4) (street p4 p5)
    (at x1 p1) (at x2 p3) (at x3 p3))
  (:goal (and
    (at x1 p2) (at x2 p1) (at x3 p4))))
