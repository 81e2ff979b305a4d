"""Lets standard output and error survive a full disk, a closed pipe, or not being open at all."""

from __future__ import annotations

import errno
import io
import os
from typing import TextIO


class ForgivingStream(io.TextIOBase):
    """Keeps its first error instead of raising it, so that no command stops halfway because it cannot print."""

    def __init__(self, stream: TextIO | None) -> None:
        """Wraps the stream, which Python gives as None if it was closed when the program started."""
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        if text and not self.error:
            try:
                if self._stream is None:
                    raise OSError(errno.EBADF, os.strerror(errno.EBADF))
                self._stream.write(text)
            except OSError as error:
                self.error = error
        return len(text)

    def flush(self) -> None:
        if self._stream and not self.error:
            try:
                self._stream.flush()
            except OSError as error:
                self.error = error

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()
