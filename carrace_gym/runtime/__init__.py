"""What runs beside the package: optional extras, users' plugins and child processes."""
