"""Work on the whole store: backup, restore and reindex."""
