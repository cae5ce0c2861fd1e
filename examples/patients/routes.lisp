;;; A Lisp program that waits for input.
(defstruct city name population)

(defvar *capital* (make-city :name "Lisbon" :population 545796))

(defun ask-driver (city)
  (format t "ready to leave ~a~%" (city-name city))
  (finish-output)
  (list (read-line *standard-input* nil)))

(defun plan-route (city)
  (list (ask-driver city)))

(plan-route *capital*)
