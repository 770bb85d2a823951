"""The families that adapt to a player."""
