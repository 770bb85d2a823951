"""What `carrace bench` measures."""
