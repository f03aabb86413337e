"""What the runner asks of one Python process, as start.py's arguments give it.

module=NAME     run as `python -m NAME` would
path=FOLDER     the first entry of sys.path, in place of the script's folder
images=PREFIX   of the files in which images are kept
figures=off     leave matplotlib alone
warnings=error  show the deprecations that point at the sample's own modules
"""

from __future__ import annotations

import os


class Order:
    def __init__(self, words: list[str]) -> None:
        end = words.index("--", 4)
        self.verb, self.socket, self.token, self.root = words[:4]
        self.settings = dict(word.split("=", 1) for word in words[4:end])
        self.argv = words[end + 1 :]

    def first_on_path(self) -> str:
        """Call it from the sample's current folder."""
        return self.settings.get("path") or os.path.dirname(os.path.realpath(self.argv[0]))
