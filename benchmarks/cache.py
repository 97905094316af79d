"""Peers' selections, kept on disk. Times are never kept."""

import hashlib
import json

import numpy as np

from benchmarks.peers import HOME, ToolError

FOLDER = HOME / "selections"


def version(pool, tool):
    """The peer's version: as it reports if it takes part in this run, or else as it last did."""
    note = FOLDER / f"{tool}.version"
    if tool in pool.tools:
        FOLDER.mkdir(parents=True, exist_ok=True)
        note.write_text(pool.worker(tool).version)
    if not note.exists():
        raise ToolError("not run")
    return note.read_text()


def selection(job, version, design, seed, index, data, compute):
    """The stored reply, or else that of `compute()`."""
    fingerprint = f"{np.abs(data.y).sum():.6g}"  # a changed generator must not meet old answers
    key = json.dumps([repr(design), seed, index, fingerprint, job.settings], sort_keys=True)
    file = FOLDER / f"{job.tool}-{version}" / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not file.exists():
        support = compute()["support"]
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(".part")
        draft.write_text(json.dumps(support))
        draft.replace(file)
    return {"support": json.loads(file.read_text())}
