"""Bounds on input and on work. They are counts, never clocks, so results repeat."""

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_NESTING = 400
"""Levels of syntax tree; a chained call such as `.where(x)` is two."""
CALL_DEPTH = 3
"""How many helpers deep a function summary looks."""
PYTHON_STACK = 20_000
"""Interpreter frames that the walkers may need for input within the limits above."""
