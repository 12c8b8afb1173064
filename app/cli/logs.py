"""Log lines for people and for collectors. Only Nightfold's own commands set this up, never the library."""

import logging
import sys
import traceback
from typing import Any

from pythonjsonlogger.core import RESERVED_ATTRS, LogData
from pythonjsonlogger.json import JsonFormatter


class _Json(JsonFormatter):
    def process_log_record(self, log_data: LogData) -> LogData:
        return log_data | {"level": log_data["level"].lower()}

    def formatException(self, ei: Any) -> list[str]:  # type: ignore[override]
        """Its type and last frames. Its message may quote a conversation."""
        return [type(ei[1]).__name__, *(f"{f.filename}:{f.lineno}" for f in traceback.extract_tb(ei[2])[-6:])]


class _Text(_Json):
    def serialize_log_record(self, log_data: LogData) -> str:
        time, level, _, message = map(log_data.pop, ("time", "level", "logger", "message"))
        fields = "".join(f"  {name}={value}" for name, value in log_data.items())
        return f"{time.astimezone():%H:%M:%S} {level}: {message}{fields}"


def configure_logging(level: str, layout: str) -> None:
    formatter = _Json if layout == "json" or (layout == "auto" and not sys.stderr.isatty()) else _Text
    names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
    shown, hidden = ["levelname", "name", "message"], [*RESERVED_ATTRS, "color_message"]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter(shown, rename_fields=names, reserved_attrs=hidden, timestamp="time"))
    # Drivers log each retry of what the adapters report once, and at debug level they print payloads.
    logging.basicConfig(level=logging.CRITICAL, handlers=[handler], force=True)
    logging.getLogger("nightfold").setLevel(level.upper())
    logging.captureWarnings(True)
    logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
