"""tfci on a real terminal, typed at as a user would."""

import os
import pty
import select
import subprocess
import time

from support.project import TFCI


class Terminal:
    def __init__(self, project, *arguments, program=TFCI, **env):
        self._ours, theirs = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *program, *arguments],
            cwd=project.root,
            env=project.env | {"TERM": "dumb"} | env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self._unread = ""

    def expect(self, text):
        """Returns what came before it."""
        deadline = time.monotonic() + 120
        while text not in self._unread:
            assert time.monotonic() < deadline, f"no {text!r} in {self._unread!r}"
            assert self._read(), f"no {text!r} in {self._unread!r}"
        before, _, self._unread = self._unread.partition(text)
        return before

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    def to_the_end(self):
        """All that it shows from here on."""
        while self._read():
            pass
        self.exit_code()
        return self._unread

    def exit_code(self):
        while self._process.poll() is None and self._read():
            pass
        os.close(self._ours)
        return self._process.wait()

    def _read(self):
        try:
            if select.select([self._ours], [], [], 0.1)[0]:
                self._unread += os.read(self._ours, 1 << 16).decode(errors="replace")
        except OSError:
            return False
        return True
