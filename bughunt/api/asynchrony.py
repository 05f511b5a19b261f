"""Promises, coroutines and callbacks that run later."""

from bughunt.concepts.asynchrony.pending import async_callee, is_async, is_pending
from bughunt.concepts.browser import runs_in_browser
