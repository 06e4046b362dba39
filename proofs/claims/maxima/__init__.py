"""What Kiwaki's paper leaves open about the most regions of an architecture."""
