"""The relay: one fair queue in front of the model, with a row for every request."""
