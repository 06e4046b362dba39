"""Branch and prune, the method for any machine."""
