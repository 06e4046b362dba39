"""The page: HTML rendered from a session, the actions of its controls, and the Bokeh pictures."""
