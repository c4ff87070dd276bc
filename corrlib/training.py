"""What all training needs to know about the machinery under Keras.

Every model calls ``train_on_batch`` in a loop of its own. On TensorFlow, ``Model.fit`` starts a
tuning thread for its batches, and on a busy machine it can wait for ever for that thread to end.
"""

import ctypes
import logging
import platform
from functools import cache

# From glibc's malloc.h.
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


@cache
def prepare_backend() -> None:
    """Make this process quiet and quick for small networks."""
    # New models and new shapes are compiled anew, which TensorFlow takes for a mistake.
    logging.getLogger("tensorflow").addFilter(lambda note: "retracing" not in note.getMessage())
    # By default glibc returns each batch's tensors to the system and faults them in again for the
    # next batch, which can take longer than a small network's arithmetic.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, 2**28)
        mallopt(_TOP_PAD, 2**26)
        mallopt(_MMAP_THRESHOLD, 2**25)
