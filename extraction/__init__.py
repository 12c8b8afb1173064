"""What one turn states. It knows nothing of the store."""
