"""The most regions that an architecture can have: bounds from above, and machines from below."""
