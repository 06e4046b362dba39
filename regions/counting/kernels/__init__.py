"""The compiled loops. Importing any module here loads numba, so it is done only when needed."""
