"""The selector for pages of figures: it chooses a whole formula, and points at its operands."""
