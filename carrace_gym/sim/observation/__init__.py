"""What a car observes: the entries, the sensors that both grounds share, and `Readings`."""
