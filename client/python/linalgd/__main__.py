"""`python -m linalgd` is the `linalg` command."""

import sys

from .cli.main import main

sys.exit(main())
