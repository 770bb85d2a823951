"""Evolution: optimisers over genomes, the objective that races them, and runs."""
