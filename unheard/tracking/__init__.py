"""MLflow runs and the registry, and Optuna's studies."""
