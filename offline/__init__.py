"""Data sets, training, evaluation and retraining."""
