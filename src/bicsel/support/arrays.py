"""Names for the array types that the annotations use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]
    Ints = NDArray[np.int64]
    Flags = NDArray[np.bool_]
else:  # so that `bicsel --help` need not import numpy
    Floats = Ints = Flags = Any
Columns = dict[str, Any]  # a table: lists or arrays of one length, where NaN and "" stand for an empty cell
