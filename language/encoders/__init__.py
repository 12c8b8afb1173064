"""Models that turn text into vectors and rerank it. `load` is the way in."""
