;;; A Lisp program that never forgets a reading.
(defstruct reading sensor value)

(defvar *history*
  (loop for i below 500000
        collect (make-reading :sensor :boiler :value i)))

(format t "ready~%")
(finish-output)
(read-line *standard-input* nil)
