"""Findings: reading, fetching, splitting, pooling and scoring them."""
