"""A script that runs under another interpreter and answers one line of JSON with another."""

import json
import os
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from preftts.common.errors import InputError

LOG_LINES_SHOWN = 15
WEIGHTS_ONLY = {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}  # an older torch runs a checkpoint's code


class Worker:
    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as the process)
        # Our own packages must not reach an environment whose pins conflict with them.
        inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=inherited | dict(environment) | WEIGHTS_ONLY,
            )
        except OSError as error:
            raise InputError(f"{name} cannot start: {command[0]}: {error.strerror}") from error
        weakref.finalize(self, _stop, self.process, self._log)

    def call(self, operation: str, **arguments: object) -> Any:
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        with suppress(BrokenPipeError):  # its death shows in the reply
            self.process.stdin.write(json.dumps([operation, arguments]).encode() + b"\n")
            self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            status = self.process.wait()
            self._log.seek(0)
            last = self._log.read().decode(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
            raise InputError("\n".join([f"{self.name} died with status {status}:", *last]))
        reply = json.loads(line)
        if "error" in reply:
            raise InputError(f"{self.name} failed to {operation}:\n{reply['error']}")
        return reply["result"]


def _stop(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    process.kill()
    process.communicate()
    log.close()
