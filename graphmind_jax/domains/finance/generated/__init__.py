"""Ours: questions that training writes for itself, from model-written patterns."""
