"""Running races with agents in them. Nothing above this package touches the simulator's memory."""
