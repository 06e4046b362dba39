"""The machine type, its patterns of links and the constructions."""
