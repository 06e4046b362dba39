"""The steps of reading a table: lines, their layout, a grid of cells, its frame, and numbers."""
