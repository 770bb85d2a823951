"""The kernels, and the parts of a step that are the same on any ground."""
