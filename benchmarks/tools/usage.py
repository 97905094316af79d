"""What a stretch of work costs this process."""

import re
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def measured():
    """Yields a dict, which gets the wall time, the CPU time and the process's peak resident bytes so far."""
    cost, wall, cpu = {}, time.perf_counter(), time.process_time()
    yield cost
    cost.update(seconds=time.perf_counter() - wall, cpu=time.process_time() - cpu)
    cost["peak"] = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
