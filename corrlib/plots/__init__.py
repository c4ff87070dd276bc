"""Figures drawn from plain frames."""
