"""The built-in families of compiled controllers. A new one is a file, and an entry in `table`."""
