import time

import pytest
import torch

from surefoot.core.stopwatch import Stopwatch


def test_a_kernel_of_known_length_is_booked_to_the_phase_that_launched_it():
    def kernel():
        torch.cuda._sleep(200_000_000)

    kernel(), torch.cuda.synchronize()
    began = time.perf_counter()
    kernel(), torch.cuda.synchronize()
    length, watch = time.perf_counter() - began, Stopwatch.on(torch.device("cuda"))
    watch.start()
    kernel()
    watch.lap("launches")
    torch.cuda.synchronize()
    watch.lap("waits")
    phases = watch.stop()
    assert phases["launches"] == pytest.approx(length, rel=0.1) and phases["waits"] < 0.1 * length
