"""The store on Weaviate: a tenant for each scope, and one collection for the ledger."""

import warnings

# On import the client turns on every library's warnings for the whole process, which is the caller's.
with warnings.catch_warnings():
    import weaviate  # noqa: F401
