"""Everything that reads text, pictures or sound."""
