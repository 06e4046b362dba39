"""The counting theorems on the cube {0, 1}ⁿ."""
