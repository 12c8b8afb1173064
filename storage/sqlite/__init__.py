"""The log and the store as SQLite files in one folder."""
