# For each fold of the data in a folder: the held-out predictions of cv.glmnet at each alpha, and its seconds.
suppressMessages({library(glmnet); library(jsonlite)})
given <- commandArgs(TRUE)
numbers <- function(name) {
  path <- file.path(given[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- numbers("y")
X <- matrix(numbers("X"), length(y))
folds <- numbers("folds")
invisible(cv.glmnet(matrix(rnorm(300), 100), rep(0:1, 50), family = given[2]))
for (alpha in as.numeric(given[-(1:2)])) {
  predicted <- y
  seconds <- c()
  for (fold in seq_len(max(folds))) {
    set.seed(fold)
    held <- folds == fold
    rows <- X[!held, ]
    spent <- system.time(fit <- cv.glmnet(rows, y[!held], family = given[2], alpha = alpha), gcFirst = FALSE)
    seconds <- c(seconds, spent[["elapsed"]])
    predicted[held] <- predict(fit, X[held, ], s = "lambda.min", type = "response")
  }
  cat(toJSON(list(seconds = mean(seconds), predicted = predicted), digits = NA, auto_unbox = TRUE), "\n")
}
