"""Keeps the images that a sample shows, bounded in number and size."""

from __future__ import annotations

import os

MOST_IMAGES = 20
MOST_BYTES = 8 << 20


class Gallery:
    def __init__(self, prefix: str) -> None:
        """Each file's path is `prefix`, a number and an ending."""
        self._prefix = prefix
        self._pid = os.getpid()
        self._count = 0
        self._bytes = 0

    def has_room(self) -> bool:
        return self._count < MOST_IMAGES and os.getpid() == self._pid

    def keep(self, image: bytes, ending: str) -> None:
        if not self.has_room() or self._bytes + len(image) > MOST_BYTES:
            return
        self._count += 1
        self._bytes += len(image)
        try:
            os.makedirs(os.path.dirname(self._prefix), exist_ok=True)
            with open(f"{self._prefix}{self._count:02}{ending}", "wb") as file:
                file.write(image)
        except OSError:
            return  # no fault of the sample's
