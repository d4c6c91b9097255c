"""The kinds of value that equations work on."""

from typing import Any

# Equations run on arrays, or on symbols that behave as numbers do.
Number = Any
Values = Any  # numbers by name, as attributes or as items
