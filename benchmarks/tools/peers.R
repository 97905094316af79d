# glmnet, grpreg, leaps and quantreg. Each function takes a case and its settings, and returns a list with `support`.

best_point <- function(case, deviance, terms, df) {
  loss <- if (case$family %in% c("gaussian", "gamma")) case$n * log(pmax(deviance, 0)) else deviance
  score <- loss + case$price * df + case$charges[terms + 1]
  which.min(ifelse(terms <= case$max_terms & df <= case$max_df, score, Inf))
}

response <- function(case) {
  if (!is.null(case$trials)) return(cbind(case$trials - case$y, case$y))
  if (case$family == "multinomial") return(factor(case$y))
  if (is.null(case$strata) && is.null(case$start)) {
    return(if (case$family == "cox") cbind(time = case$y, status = case$event) else case$y)
  }
  times <- if (case$family != "cox") list(rep(1, case$n), case$y) else list(case$start, case$y, case$event)
  y <- do.call(survival::Surv, Filter(Negate(is.null), times))
  if (is.null(case$strata)) y else stratifySurv(y, case$strata)
}

glmnet_family <- function(case) {
  switch(case$family, "negative-binomial" = MASS::negative.binomial(case$shape), gamma = Gamma(link = "log"),
         if (is.null(case$strata)) case$family else "cox")
}

run_glmnet <- function(case, cv = FALSE) {
  glmnet.control(fdev = if (cv) 1e-5 else 0, devmax = if (cv) 0.999 else 1) # under EBIC the path must not end early
  if (cv) {
    set.seed(1)
    fit <- cv.glmnet(case$X, response(case), family = case$family, weights = case$weights, nfolds = 5)
    return(list(support = which(fit$glmnet.fit$beta[, fit$index["1se", 1]] != 0)))
  }
  fit <- glmnet(case$X, response(case), family = glmnet_family(case), weights = case$weights, nlambda = case$points,
                lambda.min.ratio = case$depth, dfmax = case$max_terms, type.multinomial = "grouped")
  best <- best_point(case, deviance(fit), fit$df, fit$df * case$predictors)
  beta <- if (is.list(fit$beta)) fit$beta[[1]] else fit$beta
  list(support = which(beta[, best] != 0), at_end = best == length(fit$df))
}

# It has no warm starts, so its path has a tenth of the others' points.
run_quantreg <- function(case) {
  X <- cbind(1, case$X)
  top <- max(abs(crossprod(case$X, sign(case$y - median(case$y)))))
  fits <- lapply(top * case$depth^seq(0, 1, length.out = case$points / 10), function(lambda) {
    rq.fit.lasso(X, case$y, lambda = c(0, rep(lambda, case$p)))$coefficients
  })
  terms <- sapply(fits, function(coef) sum(abs(coef[-1]) > 1e-6))
  losses <- sapply(fits, function(coef) 2 * case$n * log(sum(abs(case$y - X %*% coef))))
  list(support = which(abs(fits[[best_point(case, losses, terms, terms)]][-1]) > 1e-6))
}

# Natural cubic splines for all columns at once: on quantile knots, or equally spaced ones where quantiles tie.
natural_splines <- function(X, size) {
  n <- nrow(X)
  sorted <- matrix(X[order(col(X), X, method = "radix")], n)
  steps <- seq(0, 1, length.out = size + 1)
  knots <- sorted[round(1 + (n - 1) * steps), , drop = FALSE]
  tied <- colSums(diff(knots) == 0) > 0
  knots[, tied] <- outer(1 - steps, sorted[1, tied]) + outer(steps, sorted[n, tied])
  piece <- function(i) {
    beyond <- pmax(X - rep(knots[i, ], each = n), 0)
    beyond * beyond * beyond / rep(knots[size + 1, ] - knots[i, ], each = n)
  }
  last <- piece(size)
  basis <- do.call(rbind, c(list(X), lapply(seq_len(size - 1), function(i) piece(i) - last)))
  dim(basis) <- c(n, size * ncol(X))
  list(X = basis, rank = pmin(size, colSums(diff(sorted) > 0)))
}

# A term is charged its rank, or with `own_df` grpreg's estimate, which allows for shrinkage.
run_grpreg <- function(case, method, size = 4, own_df = FALSE) {
  X <- case$X
  y <- response(case)
  term <- if (is.null(case$groups)) seq_len(case$p) else case$groups + 1L
  group <- term
  rank <- tabulate(term)
  if (case$smooth) {
    splines <- natural_splines(X, size)
    X <- splines$X
    rank <- splines$rank
    group <- rep(term, each = size)
  }
  if (!is.null(case$weights)) { # grpreg takes none, so the rows are scaled
    w <- case$weights / mean(case$weights)
    X <- sqrt(w) * sweep(X, 2, colMeans(w * X))
    y <- sqrt(w) * (y - mean(w * y))
  }
  path <- function(fitter, ...) {
    fitter(X, y, group, penalty = c(lasso = "grLasso", scad = "grSCAD", mcp = "grMCP")[[method]],
           gamma = if (method == "scad") 3.7 else 3, nlambda = case$points, lambda.min = case$depth,
           gmax = case$max_terms + 1, dfmax = case$max_df + 1, warn = FALSE, ...)
  }
  fit <- if (case$family == "cox") path(grpsurv) else path(grpreg, family = case$family)
  nonzero <- tail(fit$beta, ncol(X)) != 0
  used <- which(rowSums(nonzero) > 0)
  chosen <- rowsum(nonzero[used, , drop = FALSE] + 0, group[used]) > 0
  seen <- as.integer(rownames(chosen))
  best <- best_point(case, fit$deviance, colSums(chosen), if (own_df) fit$df - 1 else colSums(chosen * rank[seen]))
  list(support = which(term %in% seen[chosen[, best]]), at_end = best == ncol(chosen))
}

run_leaps <- function(case) {
  fit <- summary(regsubsets(case$X, case$y, nvmax = case$p, really.big = TRUE))
  best <- which.min(case$n * log(c(sum((case$y - mean(case$y))^2), fit$rss)) + case$price * 0:case$p) - 1
  list(support = which(fit$which[best, -1]), proven = TRUE)
}
