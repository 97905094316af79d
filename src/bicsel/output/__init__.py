"""Text, tables, plots and the report, made from a record and plain columns. Nothing here can fit or search."""

PLOTS = ("criterion", "path", "coefficients", "inclusion", "residuals", "quantiles", "curve")
