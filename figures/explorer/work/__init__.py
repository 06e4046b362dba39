"""The explorer's state, and the work that each change of it sets off. No widget is known here."""
