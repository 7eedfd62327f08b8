"""Prints the workflow's job matrix. Lanes that need hardware are in it only if GPU=true."""

import json
import os

from lane import lanes

jobs = [{"lane": name, "gpu": "hardware" in lane} for name, lane in lanes().items()]
print(json.dumps([job for job in jobs if not job["gpu"] or os.environ.get("GPU") == "true"]))
