"""A short tour on a made-up conversation."""
