(define (problem p) (:domain line) (:objects a b c d e)
  (:init (at a)
    (road a b) (road b a) (road b c) (road c b) (road c d) (road d c) (road d e) (road e d))
  (:goal (at e)))
