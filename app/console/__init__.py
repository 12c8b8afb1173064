"""The web console: static files that the HTTP service hands out as they are."""
