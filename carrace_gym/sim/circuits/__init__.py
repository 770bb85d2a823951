"""Walled circuits, after section II of Agapitos et al., "Generating Diverse Opponents"."""
