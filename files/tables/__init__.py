"""Tables of numbers: reading them step by step, and formatting them."""
