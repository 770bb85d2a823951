"""Chapter 6 of Tan's thesis (2010): drivers with a person's habits."""
