"""The car: its controls, its physics, and how it moves and collides."""
