"""Fetch one file over HTTP or FTP, and give each failure its type."""

import ftplib
import socket
import ssl
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http.client import HTTPException
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import requests
import urllib3
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from sktime_bel.datasets import errors
from sktime_bel.datasets._source import check_size

_FAILING = (429, 500, 502, 503, 504)
# A failing server is asked again after these seconds, or after its own wait if that is as short.
_DELAYS = (0, 0.5, 1)
# Pauses in seconds: for a busy server that names none, and after a refusal.
_BUSY_PAUSE = 600
_REFUSED_PAUSE = 6 * 3600
_CHUNK = 2**16
_UNREACHABLE = (urllib3.exceptions.NewConnectionError, socket.gaierror, ConnectionRefusedError)
_CAUSES = (
    (ssl.SSLError, errors.TLSError, "the secure connection failed ({})"),
    (TimeoutError, errors.TimedOutError, "the server timed out"),
    (_UNREACHABLE, errors.OfflineError, "there is no connection (offline?)"),
    (ConnectionResetError, errors.OfflineError, "the server hung up"),
    (requests.exceptions.ChunkedEncodingError, errors.DamagedError, "the download was truncated"),
)
# FTP's replies that mean the same as these of HTTP.
_FTP_STATUS = {"421": 429, "530": 403, "550": 404}


class Unchanged(Exception):
    """The server says that the copy is still the file."""


class Request(NamedTuple):
    url: str
    #: Seconds for which the server may stay silent.
    timeout: float
    #: The headers by which the server can tell that the copy is still the file.
    conditions: dict[str, str]
    #: Show no progress bar.
    quiet: bool
    #: Take any reply but the file, or that it is unchanged, as a refusal: a redirect too.
    strict: bool


class Receipt(NamedTuple):
    #: Whether the server showed where the file ends.
    is_whole: bool
    #: Those for the next request.
    conditions: dict[str, str]


def download(request: Request, path: Path) -> Receipt:
    """Write the reply to ``path``, unless by the request's conditions it is `Unchanged`."""
    try:
        if request.url.lower().startswith("ftp://"):
            return _over_ftp(request, path)
        return _over_http(request, path)
    except (OSError, EOFError, ftplib.Error, HTTPException) as error:
        raise _typed(error) from error


def _over_ftp(request: Request, path: Path) -> Receipt:
    with urlopen(request.url, timeout=request.timeout) as reply:
        size = int(reply.headers.get("Content-Length", 0))
        _write(iter(lambda: reply.read(_CHUNK), b""), path, size, request.quiet)
    if path.stat().st_size < size:
        raise errors.DamagedError("the download was truncated")
    return Receipt(is_whole=size > 0, conditions={})


def _over_http(request: Request, path: Path) -> Receipt:
    headers = {"User-Agent": f"sktime-bel/{version('sktime-bel')}", **request.conditions}
    for delay in (*_DELAYS, None):
        with requests.get(
            request.url,
            headers=headers,
            stream=True,
            timeout=request.timeout,
            allow_redirects=not request.strict,
        ) as reply:
            status = reply.status_code
            if status == 304 and request.conditions:
                raise Unchanged
            if status in (200, 203):
                return _receive(reply, path, request.quiet)
        answer = f"{status} {reply.reason}"
        wait = _retry_after(reply)
        if request.strict:
            raise _refusal(answer, wait)
        is_brief = status != 429 if wait is None else wait <= _DELAYS[-1]
        if delay is None or status not in _FAILING or not is_brief:
            break
        time.sleep(max(delay, wait or 0))
    raise _for_status(status, answer, wait)


def _receive(reply: requests.Response, path: Path, quiet: bool) -> Receipt:
    size = reply.raw.length_remaining
    is_packed = "Content-Encoding" in reply.headers  # Then the size is not the file's.
    _write(reply.iter_content(_CHUNK), path, 0 if is_packed else size or 0, quiet)
    is_whole = size is not None or reply.raw.chunked
    return Receipt(is_whole=is_whole, conditions=_conditions(reply.headers))


def _retry_after(reply: requests.Response) -> float | None:
    with suppress(KeyError, ValueError, urllib3.exceptions.InvalidHeader):
        retry = urllib3.Retry(retry_after_max=errors.PausedError.LONGEST)
        return retry.parse_retry_after(reply.headers["Retry-After"])
    return None


def _conditions(headers: Mapping[str, str]) -> dict[str, str]:
    tag = headers.get("ETag")
    modified = headers.get("Last-Modified")
    if not tag and modified == headers.get("Date"):  # It may change again within that second.
        return {}
    found = {"If-None-Match": tag, "If-Modified-Since": modified}
    return {name: value for name, value in found.items() if value}


def _write(chunks: Iterable[bytes], path: Path, size: int, quiet: bool) -> None:
    check_size(size)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    hidden = quiet or not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, disable=hidden)
    with bar, path.open("wb") as file:
        task = bar.add_task(path.name, total=size or None)
        for chunk in chunks:
            bar.advance(task, file.write(chunk))
            check_size(file.tell())


def _for_status(status: int, answer: str, wait: float | None = None) -> errors.DownloadError:
    message = f"the server answered {answer}"
    if status in (404, 410):
        return errors.NotFoundError(message)
    if status == 403:
        return _refusal(answer, wait)
    if status == 429 or wait:
        return errors.PausedError(message, time.time() + (wait or _BUSY_PAUSE))
    return errors.DownloadError(message)


def _refusal(answer: str, wait: float | None) -> errors.RefusedError:
    until = time.time() + max(wait or 0, _REFUSED_PAUSE)
    return errors.RefusedError(f"the server answered {answer}", until)


def _typed(error: BaseException) -> errors.DownloadError:
    """The libraries wrap the socket's error in several of their own."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ftplib.Error):
            return _for_status(_FTP_STATUS.get(str(cause)[:3], 500), str(cause))
        for kind, ours, reason in _CAUSES:
            if isinstance(cause, kind):
                return ours(reason.format(cause))
        cause = cause.__cause__ or cause.__context__
    return errors.DownloadError(str(error))
