"""Exact counts of linear regions; `count.py` chooses among the methods."""
