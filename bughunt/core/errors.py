"""Failures that bughunt explains to the user instead of crashing."""


class CouldNotCheck(Exception):
    """The run cannot give a verdict. The message names the cause and what to do; the exit code is 2."""


class Unreadable(Exception):
    """One file cannot be analysed. The message is the reason shown in the report; the run goes on."""
