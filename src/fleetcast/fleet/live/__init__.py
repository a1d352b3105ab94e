"""The live view. It is recorded and published, so it shows no prompt, address or path."""
