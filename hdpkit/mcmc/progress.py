"""Progress of a run: a bar on a terminal, and lines for whoever listens to the `hdpkit` logger."""

import logging

from tqdm import tqdm

logger = logging.getLogger("hdpkit")


class Progress:
    def __init__(self, label: str) -> None:
        self.label = label
        self.bar = tqdm(desc=label, unit=" draws", disable=None, leave=False, delay=1)

    def show(self, done: int, planned: int) -> None:
        self.bar.total = planned
        self.bar.update(done - self.bar.n)

    def note(self, message: str) -> None:
        logger.info("%s: %s", self.label, message)

    def close(self) -> None:
        self.bar.close()
