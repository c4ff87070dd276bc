"""``python -m corrlib`` is the ``corrlib`` command."""

from corrlib.cli import main

main()
