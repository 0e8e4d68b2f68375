"""The error tree. The command line prints these as one line, without a traceback."""


class ModstreamError(Exception):
    """A problem that the user can fix. The message names the cause."""


class DataError(ModstreamError):
    """A file or table cannot be used."""


class BundleError(ModstreamError):
    """A model bundle is missing, damaged or of an unknown version."""


class Unavailable(ModstreamError):
    """Redis or Kafka cannot be used right now. The records are fine, and a retry may work."""


class BadRecord(ModstreamError):
    """One record cannot be read. `cause` is one of a few words, fit for a metric's label."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause

    def detached(self) -> "BadRecord":
        """A copy to keep. The original's traceback would hold its whole batch in memory."""
        return BadRecord(self.cause, str(self))
