"""Reading conversations and memories out of other programs' files."""
