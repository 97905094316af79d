"""Writing a file so that it is replaced whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bicsel.errors import InputError

StrPath = str | os.PathLike[str]


def require_writable(path: StrPath) -> None:
    """Lets a caller refuse a bad path before long work and not after it."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which takes the place of `path` if the block ends well."""
    require_writable(path)
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device, which cannot be replaced
        yield target
        return
    target = target.resolve()
    temporary = target.with_name(f".{os.urandom(8).hex()}{target.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def read_bytes(path: StrPath) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
