"""Builds the drivers, runs the workloads, and reports on them."""
