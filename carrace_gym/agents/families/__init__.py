"""The built-in families of compiled controllers, a file each."""
