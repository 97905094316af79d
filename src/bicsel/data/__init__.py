"""From columns to one checked `Table`, in a sweep of named steps. Start at `prepare`."""

from bicsel.data.gaps import settle_gaps
from bicsel.data.response import Form, Response, Variable, find_variable
from bicsel.data.rows import FEWEST_CLUSTERS, Fold, Grouping, Rows, Time, is_nested
from bicsel.data.table import Table
