"""A folder for each paper, with its families, method, experiments, recipes and commands.

Nothing outside imports these. The package finds them by name, in its tables of strings.
"""
