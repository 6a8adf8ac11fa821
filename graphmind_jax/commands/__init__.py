"""A module for each job, with its frozen config and three functions.

`configs(argv)` lists the configs whose options are its flags. The function that is named for the
job takes those flags as keywords, and is what `graphmind_jax` exports. `main(flags)` does the same
work for the command line, and prints the result.
"""
