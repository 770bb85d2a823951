"""The open field of the IEEE CEC 2007 competition."""
