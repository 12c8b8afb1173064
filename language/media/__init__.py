"""Recognises, transcribes and embeds pictures and recordings. `senses` is the way in."""
