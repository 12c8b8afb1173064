"""Merging, superseding, decay and pruning, planned as pure functions; and their schedule."""
