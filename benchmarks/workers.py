"""One long-lived process for each tool. Only one of them works at a time."""

import json
import os
import queue
import re
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import exchange, peers
from benchmarks.peers import ToolError

PATIENCE = 600  # seconds for work that is not measured: starting, loading, compiling
GRACE = {"skglm": 3}  # seconds past its limit in which a worker may stop by itself, and so keep what it has compiled


class TimedOut(ToolError):
    pass


@dataclass
class Job:
    """A line or a column of a table: one tool with its settings."""

    tool: str
    label: str
    settings: dict = field(default_factory=dict)

    @property
    def name(self):
        return f"{self.tool} {self.label}".strip()


class Worker:
    """Sends a line of JSON and reads the reply, a line of JSON after an @."""

    def __init__(self, tool, threads):
        limits = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
        self.process = subprocess.Popen(
            peers.command(tool),
            cwd=peers.ROOT,
            env=os.environ | limits,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.tool, self.loaded, self.warmed, self._replies = tool, None, set(), queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.version = self._reply(PATIENCE)["version"]

    def _listen(self):
        last = ""
        for line in self.process.stdout:
            if "@{" in line:
                self._replies.put(json.loads(line.partition("@")[2]))
            else:
                last = line.strip() or last
        self.process.wait()
        self._replies.put({"error": f"worker ended: {last}"})

    def _reply(self, limit):
        try:
            reply = self._replies.get(timeout=limit + GRACE.get(self.tool, 0.1))
        except queue.Empty:
            self.close()
            reply = {"timed_out": True}
        if "timed_out" in reply:
            raise TimedOut(f"over {limit:g} s")
        if "error" in reply:
            raise ToolError(f"failed: {reply['error']}")
        return reply

    def ask(self, action, limit=PATIENCE, **request):
        with suppress(BrokenPipeError):  # the listener reports why
            print(json.dumps({"action": action, "limit": limit, **request}), file=self.process.stdin, flush=True)
        return self._reply(limit)

    def memory(self, reset=False):
        """Peak resident bytes since the last reset; NaN where the system does not tell."""
        folder = Path("/proc", str(self.process.pid))
        try:
            if reset:
                (folder / "clear_refs").write_text("5")
            return 1024 * int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1])
        except (OSError, TypeError):
            return float("nan")

    def close(self):
        self.process.kill()
        self.process.wait()


class Pool:
    """Starts workers on demand, and again after a time-out, and gives them their data."""

    def __init__(self, tools, threads):
        self.tools, self.threads = tools, threads
        self._workers, self._missing, self._written = {}, {}, None
        self._folder = tempfile.TemporaryDirectory()

    def worker(self, tool):
        if tool not in self._missing and (tool not in self._workers or self._workers[tool].process.poll() is not None):
            try:
                self._workers[tool] = Worker(tool, self.threads)
            except ToolError as error:
                self._missing[tool] = f"missing ({error})"
        if tool in self._missing:
            raise ToolError(self._missing[tool])
        return self._workers[tool]

    def prepare(self, job, data):
        """The job's worker, ready to run it on these data."""
        worker = self.worker(job.tool)
        if worker.loaded is not data:
            if self._written is not data:
                exchange.write(data, Path(self._folder.name))
                self._written = data
            worker.ask("load", folder=self._folder.name)
            worker.loaded = data
        worker.ask("prepare", settings=job.settings)
        return worker

    def describe(self):
        found = [f"{tool} {worker.version}" for tool, worker in self._workers.items()]
        return ", ".join(found + [f"{tool} {why}" for tool, why in self._missing.items()])

    def close(self):
        for worker in self._workers.values():
            worker.close()
        self._folder.cleanup()
