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
    array = array.T if file.options.transpose else array
    matrix: Matrix | None = stored_matrix(array)
    if matrix is None or not array.size:
        raise InputError(f"{path} must hold rows and columns of numbers, not {array.dtype} of shape {array.shape}.")
    if table is not None and table.rows != len(array):
        hint = " If its samples are in columns, give --transpose." * (table.rows == array.shape[1])
        raise InputError(
            f"{file.options.table} has {table.rows:,} rows, and {path} has {len(array):,}. They must pair up.{hint}"
        )
    return MatrixAndTable(matrix, None, table or as_source({}))
