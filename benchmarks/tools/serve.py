"""The loop of a Python worker; `serve.R` is its twin."""

import ctypes
import gc
import json
import signal
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from benchmarks import exchange


class OutOfTime(BaseException):
    pass


def _interrupt(*_):
    raise OutOfTime


def _reply(message):
    print("@" + json.dumps(message, default=lambda array: array.tolist()), flush=True)


def _release_memory():
    """Freed pages that the process kept would hide the next run's use of memory."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def main(name):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _interrupt)
    tool = import_module(f"benchmarks.tools.{name}")
    _reply({"version": tool.VERSION})
    for line in sys.stdin:
        request, reply = json.loads(line), {"done": True}
        try:
            signal.setitimer(signal.ITIMER_REAL, request["limit"])
            match request["action"]:
                case "load":
                    case = exchange.read(Path(request["folder"]))
                case "prepare":
                    call = tool.prepare(case, **request["settings"])
                case "release":
                    _release_memory()
                case "run":
                    start = time.perf_counter()
                    for _ in range(request["repeats"]):
                        reply = call()
                    reply["seconds"] = (time.perf_counter() - start) / request["repeats"]
        except OutOfTime:
            reply = {"timed_out": True}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        signal.setitimer(signal.ITIMER_REAL, 0)
        _reply(reply)


if __name__ == "__main__":
    main(sys.argv[1])
