"""The store on Weaviate: a tenant for each scope, and one collection for the ledger."""
