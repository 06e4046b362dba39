"""Ways to check a statement. Each says what kind of evidence it gives."""
