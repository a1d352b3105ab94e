"""Registered comparisons and format probes."""
