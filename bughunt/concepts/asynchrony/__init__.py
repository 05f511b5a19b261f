"""Promises, coroutines and callbacks that run later."""
