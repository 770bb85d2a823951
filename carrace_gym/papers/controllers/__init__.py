"""Chapter 4 of Tan's thesis (2010): a neural and a behaviour-based controller.

The two families themselves are in `agents`, since the bundled agents build on them.
"""
