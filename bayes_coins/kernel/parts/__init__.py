"""The stages of each part of the model, as `em_baseline.model.parts` states them."""
