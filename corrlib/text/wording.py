"""What a name says once its coding, reversal, abbreviations and typing errors are resolved."""

from corrlib.text.atlas import Reading, core, load_atlas

__all__ = ["Reading", "core", "read_name"]


def read_name(name: str) -> Reading:
    """Read a name with the shipped atlas.

    ``"Low OCB (T2)"`` is ``organizational citizenship behavior (time 2)``, with the sign -1.
    """
    return load_atlas().read(name)
