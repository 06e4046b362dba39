"""The claims: a module for each theorem with its box and cube variants, or for each topic."""
