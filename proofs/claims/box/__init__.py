"""The counting theorems on the box [0, 1]ⁿ."""
