# The loop of an R worker; `serve.py` is its twin.

tool <- commandArgs(TRUE)[1]
suppressMessages(library(tool, character.only = TRUE))
source("benchmarks/tools/peers.R")
options(warn = -1)

reply <- function(message) {
  cat("@", jsonlite::toJSON(message, auto_unbox = TRUE, digits = NA), "\n", sep = "")
  flush(stdout())
}

read_case <- function(folder) {
  case <- list2env(jsonlite::fromJSON(file.path(folder, "case.json")))
  for (name in names(case$arrays)) {
    file <- file.path(folder, name)
    real <- case$arrays[[name]] == "float64"
    case[[name]] <- readBin(file, if (real) "double" else "integer", file.size(file) / if (real) 8 else 4)
  }
  if (is.null(case$X)) {
    case$X <- Matrix::sparseMatrix(i = case$indices, p = case$indptr, x = case$values, dims = c(case$n, case$p),
                                   index1 = FALSE)
  } else {
    dim(case$X) <- c(case$n, case$p)
  }
  case
}

run <- function(repeats) {
  call <- function(...) get(paste0("run_", tool))(case, ...)
  start <- Sys.time()
  for (i in seq_len(repeats)) result <- do.call(call, settings)
  result$seconds <- as.numeric(Sys.time() - start, units = "secs") / repeats
  result$support <- I(unname(result$support) - 1L)
  result
}

reply(list(version = format(packageVersion(tool))))
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  request <- jsonlite::fromJSON(line)
  reply(tryCatch({
    switch(request$action, load = case <- read_case(request$folder), prepare = settings <- request$settings,
           release = gc())
    if (request$action == "run") run(request$repeats) else list(done = TRUE)
  }, error = function(error) list(error = conditionMessage(error))))
}
