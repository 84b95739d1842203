(define (problem p) (:domain toll) (:objects a b c d e f g h i j k l m n o p q r s t)
  (:init (= (total-cost) 0))
  (:goal (done))
  (:metric minimize (total-cost)))
