"""`python -m surefoot`, which is also what `torchrun -m surefoot` starts."""

import sys

from surefoot.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
