"""A .gmt file: a line for each set, with its name, a description and its members, between tabs."""

from bicsel.errors import InputError
from bicsel.support import StrPath, read_bytes


def read_gene_sets(path: StrPath) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_bytes(path).decode("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        name, *fields = (field.strip() for field in line.split("\t"))
        if not name or len(fields) < 2:
            raise InputError(f"Line {number:,} of {path} is not a set's name, description and members, between tabs.")
        if name in sets:
            raise InputError(f"{path} has two sets named {name!r}. Rename one.")
        sets[name] = list(filter(None, fields[1:]))
    return sets
