;;; A Lisp program that fills its heap.
(defstruct reading sensor value)

(defvar *history* '())

(loop for i from 0
      do (push (make-reading :sensor :boiler :value i) *history*))
