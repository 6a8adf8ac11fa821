"""Run folders: what they record, how they resume, and their summaries."""
