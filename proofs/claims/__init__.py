"""One module for each claim, in a folder for each topic."""
