# Fine-maps each trait in a folder with susieR's defaults, and prints a line of JSON for each.
suppressMessages({library(susieR); library(jsonlite)})
given <- commandArgs(TRUE)
numbers <- function(name) {
  path <- file.path(given[1], name)
  matrix(readBin(path, "double", file.size(path) / 8), as.integer(given[2]))
}
X <- numbers("X")
Y <- numbers("Y")
invisible(susie(X, Y[, 1]))
for (at in seq_len(ncol(Y))) {
  seconds <- system.time(fit <- suppressWarnings(susie(X, Y[, at])), gcFirst = FALSE)[["elapsed"]]
  sets <- lapply(unname(fit$sets$cs), function(members) I(members - 1))
  cat(toJSON(list(seconds = seconds, sets = sets), auto_unbox = TRUE), "\n")
}
