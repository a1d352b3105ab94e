"""Hashes, canonical JSON, atomic writes, bags, signatures and the claim ledger."""
