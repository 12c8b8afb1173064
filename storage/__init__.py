"""The log and the store, with two back ends each."""
