data {
  int<lower=1> n_coins;
  int<lower=1> n_patterns;
  vector[n_patterns] heads;
  vector[n_patterns] tails;
  vector[n_patterns] counts;
}
parameters {
  vector<lower=0, upper=1>[n_coins] theta;
  simplex[n_coins] weights;
}
model {
  vector[n_patterns] total = heads * log(theta[1]) + tails * log1m(theta[1]) + log(weights[1]);
  for (k in 2:n_coins) {
    total = log_sum_exp(total, heads * log(theta[k]) + tails * log1m(theta[k]) + log(weights[k]));
  }
  target += dot_product(counts, total);
}
