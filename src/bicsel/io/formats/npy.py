"""numpy's own file of one array, which is mapped and not read."""

import numpy as np

from bicsel.errors import InputError
from bicsel.io.formats.reader import File
from bicsel.io.matrices import Matrix, stored_matrix
from bicsel.io.sources import MatrixAndTable, as_source


def read(file: File) -> MatrixAndTable:
    table, path = file.table(), file.path
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path} as a .npy file of numbers: {error}") from error
    matrix: Matrix | None = stored_matrix(array)
    if matrix is None or not array.size:
        raise InputError(f"{path} must hold rows and columns of numbers, not {array.dtype} of shape {array.shape}.")
    if table is not None and len(table) != len(array):
        raise InputError(
            f"{file.options.table} has {len(table):,} rows, and {path} has {len(array):,}. They must pair up."
        )
    return MatrixAndTable(matrix, None, as_source({} if table is None else table))
