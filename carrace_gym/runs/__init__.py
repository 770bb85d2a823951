"""What evolution and training share: settings, recipes and copies of input files."""
