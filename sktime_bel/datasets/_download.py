"""Fetch one file over HTTP, with retries and a progress bar."""

from pathlib import Path

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._source import check_size

# A busy server is asked again after 0, 0.5 and 1 seconds. One that is silent has had its time.
_BUSY = (429, 500, 502, 503, 504)
_RETRIES, _BACKOFF = 3, 0.25


def download(url: str, path: Path, timeout: float, quiet: bool = False) -> bool:
    """Write the reply to ``path``, and tell whether the server showed where it ends."""
    # These are slow to import, and most runs download nothing.
    import requests
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress
    from urllib3 import Retry

    retry = Retry(
        _RETRIES,
        connect=0,
        read=False,
        status_forcelist=_BUSY,
        backoff_factor=_BACKOFF,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    bar = Progress(
        *columns, console=console, transient=True, disable=quiet or not console.is_terminal
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            with session.get(url, stream=True, timeout=timeout) as reply, path.open("wb") as file:
                if not reply.ok:
                    raise DataError(f"the server answered {reply.status_code} {reply.reason}")
                length = reply.raw.length_remaining
                check_size(length or 0)
                with bar:
                    task = bar.add_task(path.name, total=length)
                    for chunk in reply.iter_content(2**16):
                        file.write(chunk)
                        check_size(file.tell())
                        bar.update(task, completed=reply.raw.tell())
                return length is not None or reply.raw.chunked
    except requests.exceptions.ChunkedEncodingError:
        raise DataError("the download was truncated") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        silent = isinstance(error, requests.Timeout) or "timed out" in str(error)
        reason = "the server timed out" if silent else "there is no connection (offline?)"
        raise DataError(reason) from None
