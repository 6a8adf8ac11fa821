"""Records and pure helpers that every other package shares. Imports none of them."""
