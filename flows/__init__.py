"""The Prefect flows and their deployments."""

from unheard import telemetry

telemetry.switch_off()  # a deployment's process enters here, not through the command line
