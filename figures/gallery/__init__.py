"""The named figures. Each is a function from a width to a Figure; the registry has the captions."""
