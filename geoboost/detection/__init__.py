"""From a photo and a model to craters: the cascade, the texture classifier, suppression and the model file."""
