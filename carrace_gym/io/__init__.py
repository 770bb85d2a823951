"""Files: versioned JSON, atomic writes, CSV input and run folders."""
