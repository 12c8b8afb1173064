"""The worker: the only writer of memories."""
