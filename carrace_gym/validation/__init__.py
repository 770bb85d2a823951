"""Checking what users pass in, with errors that name the cause and what is allowed."""
