"""Kiwaki's unnumbered remarks."""
