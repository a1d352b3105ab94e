"""Reads studies as clean text, picks passages from them, and finds quotes in them."""
