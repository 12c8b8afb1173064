"""The models, settings and errors that all stages share."""
