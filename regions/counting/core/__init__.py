"""What every method shares: the problem in integers, its pieces, and exact linear algebra."""
