"""python -m carrace_gym is the `carrace` command."""

import sys

from carrace_gym.cli import main

sys.exit(main())
