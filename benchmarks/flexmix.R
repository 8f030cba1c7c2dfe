# Usage: Rscript flexmix.R ROUNDS.csv COINS. Prints the median seconds and the best log likelihood.
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
rounds <- read.csv(arguments[1])
fit_once <- function(seed) {
  set.seed(seed)
  began <- Sys.time()
  fit <- stepFlexmix(cbind(heads, tosses - heads) ~ 1, data = rounds, weights = ~count,
                     k = as.integer(arguments[2]), model = FLXMRglm(family = "binomial"),
                     verbose = FALSE)
  c(as.numeric(Sys.time() - began, units = "secs"), as.numeric(logLik(fit)))
}
invisible(fit_once(0))
runs <- sapply(1:5, fit_once)
cat(median(runs[1, ]), format(max(runs[2, ]), digits = 15), "\n")
