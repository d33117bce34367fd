"""Makes what was written survive a power cut."""

import fcntl
import os
import sys
from pathlib import Path


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
            try:
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
            except OSError:  # Network file systems have no such call.
                pass
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
