"""The `orexis` command. It exits with 2 for invalid input, and with 1 for a failed job."""

import codecs
import io
import signal
import sys
import warnings
from types import FrameType
from typing import Any

from orexis.cli.commands import app
from orexis.errors import IncompleteResultsWarning, OrexisError, OrexisWarning, RunFailed
from orexis.execution.garbage_collection import tune_garbage_collector

_format_standard_warning = warnings.formatwarning
_ASCII_REPLACEMENTS = {"−": "-", "–": "-", "κ": "kappa", "…": "..."}


def main() -> None:
    tune_garbage_collector()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _exit_on_signal)
    codecs.register_error("orexis", _replace_unencodable_text)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="orexis")
    warnings.simplefilter("ignore", IncompleteResultsWarning)  # the commands print it themselves
    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    try:
        app(prog_name="orexis")
    except (OrexisError, RunFailed, OSError) as error:
        print(f"orexis: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, OrexisError | PermissionError) else 1)


def _format_warning(message: Warning | str, category: type[Warning], *location: Any) -> str:
    """The file and line of a warning from Orexis mean nothing to the user of a command."""
    if issubclass(category, OrexisWarning):
        return f"orexis: {message}\n"
    return _format_standard_warning(message, category, *location)


def _replace_unencodable_text(error: UnicodeError) -> tuple[str, int]:
    """Keep a minus sign a minus sign in an output encoding such as cp1252."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans(_ASCII_REPLACEMENTS))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _exit_on_signal(signal_number: int, frame: FrameType | None) -> None:
    print("\norexis: stopped. Finished runs are kept; the same command resumes.", file=sys.stderr)
    sys.exit(128 + signal_number)
