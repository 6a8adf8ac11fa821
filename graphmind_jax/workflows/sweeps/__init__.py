"""A resumable sweep: its cells, their folders, running them, and their tables."""
