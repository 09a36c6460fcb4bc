"""What each exercise is checked against: one module a lesson, one function an exercise."""
