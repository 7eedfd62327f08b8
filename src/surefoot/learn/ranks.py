"""The processes of one job, as `torchrun` starts them. Alone, every call here does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def joined() -> Iterator[None]:
    if size() == 1:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    yield
    dist.destroy_process_group()


def average(tensor: Tensor) -> None:
    if size() > 1:
        dist.all_reduce(tensor)
        tensor /= size()


def maximum(tensor: Tensor) -> None:
    if size() > 1:
        dist.all_reduce(tensor, dist.ReduceOp.MAX)


def anyone(*flags: bool) -> list[bool]:
    """Each flag, true if it is on any rank."""
    votes = torch.tensor(flags, dtype=torch.int32)
    maximum(votes)
    return [bool(vote) for vote in votes]


def gather(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """On rank 0, every rank's tensors, each under its `prefix`."""
    gathered = dict(state)
    for name, tensor in state.items() if size() > 1 else ():
        own = tensor.detach().cpu().contiguous()
        copies = [torch.empty_like(own) for _ in range(size())] if rank() == 0 else None
        dist.gather(own, copies)
        gathered |= {prefix(other) + name: copy for other, copy in enumerate(copies or [])}
    return gathered


def prefix(rank: int) -> str:
    return f"rank{rank}." if rank else ""
