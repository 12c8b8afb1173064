"""Recognises, transcribes and embeds pictures and recordings. `models` is the way in."""
