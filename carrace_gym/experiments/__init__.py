"""The experiments of the five papers, and our own, as `carrace reproduce` runs them."""
