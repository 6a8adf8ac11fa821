"""The embedded llama.cpp server, and the weights that it serves."""
