"""Metrics from training frameworks. Each module here imports its framework, so none is imported unasked."""
