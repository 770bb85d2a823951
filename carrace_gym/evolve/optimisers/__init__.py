"""The optimisers, a file each. They know nothing of cars."""
