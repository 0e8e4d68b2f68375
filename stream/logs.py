"""Log lines on standard error, as text or JSON. None holds a post's text or a secret."""

import logging
from datetime import UTC, datetime

import orjson


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        message = super().format(record).encode(errors="replace").decode()
        if not self._as_json:
            return f"{time} {record.levelname} {message}"
        line = {"time": time, "level": record.levelname, "logger": record.name, "message": message}
        return orjson.dumps(line).decode()


def configure(as_json: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("modstream").setLevel(logging.INFO)
    logging.getLogger("modstream.stream.app").setLevel(logging.WARNING)  # Faust's own steps
    logging.getLogger("librdkafka").setLevel(logging.DEBUG)  # It has its own `log_level`.
