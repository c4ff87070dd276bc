"""A model on disk: its folder, its card, and the readers of older formats."""
