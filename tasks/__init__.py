"""Prefect tasks: thin steps that join the library to the workspace, Optuna and MLflow."""
