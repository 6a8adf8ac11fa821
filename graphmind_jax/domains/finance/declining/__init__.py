"""Ours: when the finance selector gives no answer."""
