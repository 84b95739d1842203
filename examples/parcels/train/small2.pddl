(define (problem small2) (:domain parcels)
  (:objects
    x1 - parcel p1 p2 p3 p4 p5 - place)
  (:init (hands-free) (courier-at p4)
    (street p2 p1) (street p1 p2) (street p3 p2) (street p2 p3) (street p4 p3) (street p3 p4)
    (street p5 p3) (street p3 p5)
    (at x1 p2))
  (:goal (and
    (at x1 p1))))
