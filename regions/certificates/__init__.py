"""Evidence for a count that can be checked without trusting the counter."""
