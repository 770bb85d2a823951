"""Pictures of races. pygame loads only when something is drawn."""

import os

# pygame would greet on standard output, in the middle of our JSON.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
