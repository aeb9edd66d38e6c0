"""Why a download failed. What the network raised is the error's ``__cause__``."""

from sktime_bel.datasets._base import DataError


class DownloadError(DataError):
    """A file cannot be had, for one of the reasons below or because the server failed."""


class OfflineError(DownloadError):
    """There is no connection to the server."""


class TimedOutError(DownloadError):
    """The server stayed silent for longer than ``timeout``."""


class TLSError(DownloadError):
    """No secure connection could be made, as when a certificate is not trusted."""


class NotFoundError(DownloadError):
    """The server has no such file."""


class DamagedError(DownloadError):
    """The reply broke off, or is not the data that were asked for."""


class PausedError(DownloadError):
    """The server has asked for a pause, now or at an earlier call."""

    #: Seconds. A server may ask for more, but a wrong header or clock must not silence it for good.
    LONGEST = 24 * 3600

    def __init__(self, message: str, until: float = 0) -> None:
        super().__init__(message)
        #: The pause's end, as a Unix time.
        self.until = until


class RefusedError(PausedError):
    """The server has refused this client."""
