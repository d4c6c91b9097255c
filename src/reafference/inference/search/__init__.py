"""One person's fit: a height over a unit cube, the search for its peak, and what that shows."""
