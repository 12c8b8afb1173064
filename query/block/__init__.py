"""The context block: what to show an agent's model, and in which words."""
