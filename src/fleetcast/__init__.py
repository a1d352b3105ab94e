"""Run teams of model agents, record them, and publish evidence that anyone can check."""

__version__ = "0.1.0"
