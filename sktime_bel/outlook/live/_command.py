"""Running a user's shell command, for a limited time."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

_TIMEOUT_SECONDS = 60
_STANDARD_ERROR = 2


class CommandError(Exception):
    """The command failed, or took too long."""


def run_command(command: str, text: str) -> None:
    """Run a command with a text on its input. What it prints goes to standard error.

    The shell sees the user's own words alone.
    """
    process = subprocess.Popen(
        command, shell=True, stdin=subprocess.PIPE, stdout=_STANDARD_ERROR, start_new_session=True
    )
    try:
        # A write blocks while the command does not read. On Windows, `communicate` has no
        # timeout for that.
        threading.Thread(target=_feed, args=(process.stdin, text), daemon=True).start()
        status = process.wait(_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise CommandError(f"it was stopped after {_TIMEOUT_SECONDS} seconds") from None
    finally:
        if process.poll() is None:
            _stop(process)
    if status:
        raise CommandError(f"it ended with status {status}")


def _feed(pipe: IO[bytes], text: str) -> None:
    with suppress(OSError), pipe:  # A command need not read its input.
        pipe.write(text.encode())


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the shell, and the programs that it has started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
