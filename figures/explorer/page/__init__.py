"""The explorer's widgets and pictures."""
