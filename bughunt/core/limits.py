"""Bounds on input and on work. They are counts, never clocks, so results repeat."""

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_NESTING = 400
"""Levels of syntax tree; a chained call such as `.where(x)` is two."""
CALL_DEPTH = 3
"""How many helpers deep a function summary looks."""
MAX_SQL_NESTING = 60
"""Levels of parentheses in one statement. The parser is compiled, and overflows the C stack some way past this."""
MAX_CHAIN = 200
"""Variables, imports and returns followed to find one value."""
PYTHON_STACK = 6_000
"""Interpreter frames that the walkers may need for input within the limits above."""
