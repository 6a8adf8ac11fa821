"""A flag file and a launcher for each of the papers' tables and figures."""
