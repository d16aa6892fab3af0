"""Progress of long work, sent to the ``isocost`` logger at level INFO."""

import logging
import time

_QUIET_SECONDS = 2.0


class Progress:
    """Reports at most every two seconds, so that short work stays silent."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._due = time.monotonic() + _QUIET_SECONDS

    def update(self, state: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _QUIET_SECONDS
            logging.getLogger("isocost").info("%s: %s", self._task, state)
