"""The benchmark: methods against each other on fixed tasks, at equal steps and at equal time."""
