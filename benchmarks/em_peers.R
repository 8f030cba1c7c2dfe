# Usage: Rscript em_peers.R flexmix|poLCA TABLE.csv COINS STARTS
# Prints the median seconds and the best log likelihood.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
rows <- read.csv(arguments[2])
coins <- as.integer(arguments[3])
starts <- as.integer(arguments[4])
named <- function(start) grep(paste0("^", start), names(rows), value = TRUE)
sum_of <- function(columns) paste(c("1", columns), collapse = " + ")

by_flexmix <- function() {
  items <- if (max(rows$item) > 0) "0 + factor(item)" else "1"
  unit <- if (anyDuplicated(rows$unit)) "| unit" else ""
  model <- if (length(named("x"))) {
    FLXMRglmfix(family = "binomial", fixed = as.formula(paste("~", paste(named("x"), collapse = "+"))))
  } else {
    FLXMRglm(family = "binomial")
  }
  weights <- if (length(named("z"))) FLXPmultinom(as.formula(paste("~", sum_of(named("z")))))
  fit <- stepFlexmix(as.formula(paste("cbind(heads, tosses - heads) ~", items, unit)), data = rows,
                     weights = ~count, k = coins, nrep = starts, model = model,
                     concomitant = weights, verbose = FALSE)
  as.numeric(logLik(fit))
}

by_poLCA <- function() {
  formula <- paste("cbind(", paste(named("item"), collapse = ","), ") ~", sum_of(named("z")))
  poLCA(as.formula(formula), rows, nclass = coins, nrep = starts, verbose = FALSE,
        calc.se = FALSE)$llik
}

runs <- NULL
for (seed in 0:5) {
  set.seed(seed)
  began <- Sys.time()
  best <- get(paste0("by_", arguments[1]))()
  runs <- cbind(runs, c(as.numeric(Sys.time() - began, units = "secs"), best))
  if (runs[1, seed + 1] > 8) break
}
cat(median(runs[1, ]), format(max(runs[2, ]), digits = 15), "\n")
