"""Pictures of races. pygame loads only when something is drawn."""
