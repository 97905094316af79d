# Writes references.json: fits with all terms, by MASS, nnet, survival and quantreg, to tables that R ships with.
suppressMessages({library(MASS); library(nnet); library(survival); library(quantreg)})

described <- function(fit, ...) list(coef = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))), ...)
tight <- glm.control(epsilon = 1e-13, maxit = 200)
plain <- function(column) factor(as.character(column))  # with sorted levels, as bicsel has them
homes <- transform(housing, Infl = plain(Infl), Type = plain(Type), Cont = plain(Cont))
throats <- transform(esoph, agegp = plain(agegp), alcgp = plain(alcgp), tobgp = plain(tobgp))

ordinal <- polr(Sat ~ Infl + Type + Cont, homes, Freq, Hess = TRUE, control = list(reltol = 1e-15))
classes <- multinom(Sat ~ Infl + Type + Cont, homes, Freq, reltol = 1e-15, maxit = 1000, trace = FALSE, Hess = TRUE)
absences <- glm.nb(Days ~ Eth + Sex + Age + Lrn, quine, control = tight)
cancers <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp, binomial, throats, control = tight)
prices <- glm(medv ~ crim + rm + lstat + chas, Gamma(link = "log"), Boston, control = tight)
upper <- rq(medv ~ crim + rm + lstat + chas, 0.77, Boston)
transplants <- coxph(Surv(start, stop, event) ~ age + year + surgery + transplant, heart)
by_surgery <- coxph(Surv(start, stop, event) ~ age + year + transplant + strata(surgery), heart)
by_sex <- coxph(Surv(time, status) ~ age + ph.ecog + wt.loss + strata(sex), lung)
patients <- data.frame(age = c(60, 70), ph.ecog = c(0, 2), wt.loss = c(5, 10), sex = c(1, 2))

jsonlite::write_json(list(
  ordinal = described(ordinal, cutpoints = unname(ordinal$zeta), chances = unname(fitted(ordinal)[1, ])),
  multinomial = list(coef = c(coef(classes)), errors = c(summary(classes)$standard.errors),
                     deviance = deviance(classes), chances = unname(fitted(classes)[1, ])),
  negative_binomial = described(absences, shape = absences$theta, pearson = unname(resid(absences, "pearson")[1:5])),
  trials = described(cancers, deviance = deviance(cancers), pearson = unname(resid(cancers, "pearson")[1:5])),
  gamma = described(prices, deviance = deviance(prices), shape = gamma.shape(prices, 50, 1e-12)$alpha),
  quantile = list(coef = unname(coef(upper)), errors = unname(summary(upper, se = "ker")$coefficients[, 2]),
                  loss = upper$rho, base_loss = rq(medv ~ 1, 0.77, Boston)$rho),
  matched = described(clogit(case ~ induced + spontaneous + strata(stratum), infert)),
  pooled = described(clogit(case ~ parity + induced + spontaneous + strata(education), infert)),
  late_entry = described(transplants, martingale = unname(resid(transplants)[1:6])),
  late_entry_in_strata = described(by_surgery),
  strata = described(by_sex, survival = summary(survfit(by_sex, patients), c(100, 365))$surv)
), "references.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
