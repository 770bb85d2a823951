"""A survey for cliffs: ways in that are far slower than the plain one beside them."""
