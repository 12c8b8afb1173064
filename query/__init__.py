"""Ranking, and the context block."""
