"""Settings, one module for each concern."""
