"""What `carrace reproduce speed` measures."""
