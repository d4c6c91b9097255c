"""Lines that say how far a long run has come, for a log. A terminal gets progress bars instead."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

LOG = logging.getLogger("reafference")
EVERY = 5.0  # seconds between one loop's lines


def logged(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        if time.monotonic() - last > EVERY:
            LOG.info("%s: %d of %d", label, done, total)
            last = time.monotonic()
        yield item
