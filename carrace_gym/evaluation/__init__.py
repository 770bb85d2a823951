"""Scoring, comparing and analysing agents on races that no training uses."""
