"""Starting Prefect and MLflow, and pointing a process at them."""
