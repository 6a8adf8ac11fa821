"""The edge: everything that touches a network, a process, a clock or a run folder."""
