"""From labelled scenes to a model: samples, folds, the stages, shaving and calibration."""
