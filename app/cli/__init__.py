"""The `nightfold` command."""
