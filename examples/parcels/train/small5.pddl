(define (problem small5) (:domain parcels)
  (:objects
    x1 x2 - parcel p1 p2 p3 p4 p5 p6 - place)
  (:init (hands-free) (courier-at p4)
    (street p2 p1) (street p1 p2) (street p3 p1) (street p1 p3) (street p4 p2) (street p2 p4)
    (street p5 p3) (street p3 p5) (street p6 p5) (street p5 p6)
    (at x1 p2) (at x2 p2))
  (:goal (and
    (at x1 p3) (at x2 p6))))
