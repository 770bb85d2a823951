"""Van Hoorn et al. (2009): imitating a player by multi-objective evolution."""
