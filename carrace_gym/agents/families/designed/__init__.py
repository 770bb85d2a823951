"""Scripts, a planner, formulas, and controllers that were designed by hand."""
