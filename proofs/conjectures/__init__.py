"""Looking for counterexamples to a statement of your own."""
