"""What each command does to a draft. `handlers` lists them."""
