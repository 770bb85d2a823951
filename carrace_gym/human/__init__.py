"""People at the wheel: keyboard play, watching, and recordings."""
