"""Publishing events and commands, and reading users' files."""
