"""Ways to draw from the posterior. Each has `draw(target, request)` and returns raw draws."""
