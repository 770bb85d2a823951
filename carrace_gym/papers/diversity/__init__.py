"""Agapitos et al. (2008): diverse opponents, as fronts of expression trees."""
