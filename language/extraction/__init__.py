"""From conversation turns to claims, and how two claims relate."""
