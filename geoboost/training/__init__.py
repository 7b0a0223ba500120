"""From photos and imperfect labels to a model: samples, validation on held-out ground, and the label audit."""
