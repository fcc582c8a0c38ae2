"""`python -m klueflow`, as for a workspace's own copy of the code."""

import sys

from klueflow.cli import main

sys.exit(main())
