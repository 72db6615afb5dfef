"""The order of a session's recordings. What is left of it is kept, so that it can carry on."""

import json
import logging
from collections.abc import Iterator, Sequence

from snuffle.data.dataset import name_key
from snuffle.data.writer import DatasetWriter
from snuffle.files import write_whole

log = logging.getLogger(__name__)


class Plan:
    def __init__(
        self, writer: DatasetWriter, names: Sequence[str], rounds: int, seed: int | None
    ) -> None:
        self._path = writer.folder / ".plan.json"
        self._steps, self._done = writer.plan(names, rounds, seed), 0
        if self._path.exists():
            steps, done = json.loads(self._path.read_bytes())
            same = {name_key(name) for _, name in steps} == set(map(name_key, names))
            if same and len(steps) == len(self._steps):
                self._steps, self._done = steps, done
                log.warning("carrying on after %d of %d recordings", done, len(steps))

    def __iter__(self) -> Iterator[tuple[str, str, str, bool]]:
        """Each step's number, group and name, and whether it ends a round."""
        groups = [group for group, _ in self._steps]
        for number, (group, name) in list(enumerate(self._steps, 1))[self._done :]:
            yield f"{number}/{len(groups)}", group, name, group not in groups[number : number + 1]

    def tick(self) -> None:
        self._done += 1
        if self._done < len(self._steps):
            write_whole(self._path, json.dumps([self._steps, self._done]).encode())
        else:
            self._path.unlink(missing_ok=True)
