"""What corrlib raises and warns of."""


class CorrlibError(ValueError):
    """A problem that the user can mend. The message says what was found, where, and what to do."""


class CorrlibWarning(UserWarning):
    """Something in the input that the user should look at, though the work went on."""
