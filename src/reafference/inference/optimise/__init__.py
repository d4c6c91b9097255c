"""One person's fit: the objective, the search for its optimum, and the diagnosis."""
