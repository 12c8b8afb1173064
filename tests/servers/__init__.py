"""Real Kafka and Weaviate for tests and for people: in containers where Docker runs, natively elsewhere."""
