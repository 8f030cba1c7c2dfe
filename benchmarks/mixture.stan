// The model on merged rows. Each part is switched on by the data.
data {
  int n_coins, n_items, n_terms, n_weight_terms, has_spread, min_heads, n_units, n_cells;
  vector[n_cells] heads, tails;
  array[n_cells] int item;
  matrix[n_cells, n_terms] x;
  matrix[n_units, n_weight_terms] z;
  array[n_units + 1] int starts;
  vector[n_units] counts;
  matrix[min_heads, n_cells] log_choose;
}
transformed data {
  array[n_cells] int cells = linspaced_int_array(n_cells, 1, n_cells);
  vector[n_cells] ones = rep_vector(1, n_cells);
  vector[n_cells] tosses = heads + tails;
}
parameters {
  matrix[n_items, n_coins] log_odds;
  vector[n_coins - 1] log_ratios;
  vector[has_spread] log_spread;
  vector[n_terms] slopes;
  matrix[n_weight_terms, n_coins - 1] weight_slopes;
}
model {
  vector[n_coins] log_weights = log_softmax(append_row(log_ratios, 0));
  vector[n_units] total, normaliser;
  for (k in 1:n_coins) {
    vector[n_cells] cell;
    vector[n_units] prior = rep_vector(log_weights[k], n_units);
    if (has_spread) {
      real size = exp(-log_spread[1]);
      vector[n_items] a = size * inv_logit(log_odds[:, k]);
      cell = lgamma(a[item] + heads) + lgamma(size - a[item] + tails) - lgamma(size + tosses)
             - lbeta(a, size - a)[item];
    } else if (n_terms) {
      vector[n_cells] own = log_odds[item, k] + x * slopes;
      cell = heads .* own - tosses .* log1p_exp(own);
    } else {
      cell = heads .* log_inv_logit(log_odds[:, k])[item]
             + tails .* log1m_inv_logit(log_odds[:, k])[item];
    }
    if (n_weight_terms && k < n_coins) prior += z * weight_slopes[:, k];
    vector[n_units] joint = prior + (n_cells == n_units ? cell
      : csr_matrix_times_vector(n_units, n_cells, ones, cells, starts, cell));
    total = k == 1 ? joint : log_sum_exp(total, joint);
    if (min_heads) {
      vector[n_cells] missed = rep_vector(0, n_cells);
      for (h in 0:(min_heads - 1))
        missed += exp(log_choose[h + 1]' + h * log_odds[1, k] - tosses * log1p_exp(log_odds[1, k]));
      prior += log1m(missed);
    }
    if (min_heads || n_weight_terms) normaliser = k == 1 ? prior : log_sum_exp(normaliser, prior);
  }
  target += dot_product(counts, total) + sum(log_weights);
  if (min_heads || n_weight_terms) target += -dot_product(counts, normaliser);
  to_vector(log_odds) ~ logistic(0, 1);
  log_spread ~ logistic(0, 1);
  slopes ~ normal(0, 2.5);
  for (j in 1:n_weight_terms)
    target += -(dot_self(weight_slopes[j]) - square(sum(weight_slopes[j])) / n_coins) / 6.25;
}
