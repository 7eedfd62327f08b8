"""Makes a demo from a run: `python benchmarks/make_demo.py RUN g1|go2`. It keeps only the policy."""

import sys
from dataclasses import replace

from surefoot.cli.play import DEMOS
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import find_checkpoint

run, name = sys.argv[1:]
saved = Checkpoint.load(find_checkpoint(run))
replace(saved, state={}, config=saved.config | {"run": {}}).save(DEMOS / f"{name}.safetensors")
