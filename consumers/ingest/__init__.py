"""From a turn to facts: its episode, the policy, extraction, judgements and reconciliation."""
