"""What this machine has."""

import os

import psutil


def cores() -> int:
    """The cores that this process may use, shared out between the ranks on this machine."""
    process = psutil.Process()
    usable = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    return max(1, (usable or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def free_memory() -> int:
    return int(psutil.virtual_memory().available)


def used_memory() -> int:
    return int(psutil.Process().memory_info().rss)
