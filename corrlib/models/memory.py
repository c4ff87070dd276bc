"""A setting of the C allocator that training needs in order to be fast."""

import ctypes
import platform

# From glibc's malloc.h.
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Have glibc reuse freed memory for the rest of this process. Elsewhere, do nothing.

    By default it returns each batch's tensors to the system and faults them in again for the next
    batch, which can take longer than a small network's arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, 2**28)
        mallopt(_TOP_PAD, 2**26)
        mallopt(_MMAP_THRESHOLD, 2**25)
