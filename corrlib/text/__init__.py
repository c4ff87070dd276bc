"""From the names of variables to numbers."""
