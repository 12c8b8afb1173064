"""Finds the dates in a text, in each language of the lexicons."""

from nightfold.language.dates.resolving import DateMention, find_dates, resolve_dates

__all__ = ["DateMention", "find_dates", "resolve_dates"]
