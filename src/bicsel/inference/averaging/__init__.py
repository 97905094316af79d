"""One model for prediction: a blend of subsets, the lasso and ridge regression, weighed on held-out rows."""

from bicsel.inference.averaging.blend import averaged_record
