"""The hot-path budget as checks, shared by the CPU and CUDA tests."""

import gc
from contextlib import contextmanager

import torch


def addresses(env):
    last = env.last
    tensors = {**env.state_dict(), **env.buffers, "action": env.action, "reward": last.reward}
    return {name: tensor.data_ptr() for name, tensor in tensors.items()}


@contextmanager
def same_addresses(env):
    before = addresses(env)
    yield
    assert addresses(env) == before, "a buffer moved"


def live_tensor_bytes():
    gc.collect()
    storages = (o.untyped_storage() for o in gc.get_objects() if type(o) is torch.Tensor)
    return sum({s.data_ptr(): s.nbytes() for s in storages}.values())


@contextmanager
def no_growth():
    before = live_tensor_bytes()
    yield
    assert live_tensor_bytes() <= before, "memory grew"


@contextmanager
def no_cuda_allocation():
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    yield
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before, "the allocator was called"


@contextmanager
def no_synchronisation():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")
