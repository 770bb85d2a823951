"""Chapter 5 of Tan's thesis, and Tan, Tan and Tay (2011): opponents that adapt to the player."""
