"""How races lie in memory, and their random numbers."""
