"""Whole jobs, one a command. Only they wire the other packages together."""
