"""This paper's verbs of the `carrace` command."""
