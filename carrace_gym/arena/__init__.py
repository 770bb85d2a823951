"""Racing agents and comparing the results."""
