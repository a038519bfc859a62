"""`orexis.report`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from orexis.analysis.study_analysis import StudyAnalysis
from orexis.execution.resources import resolve_worker_count
from orexis.plugins.loader import PluginLoader
from orexis.reports.study_report import write_study_report
from orexis.studies.results import lock_stored_study


def report(
    folder: str | Path,
    *,
    metrics: Mapping[str, Callable[..., Any] | str] | None = None,
    where: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> StudyAnalysis:
    """Rewrite a study's tables and page from its runs, and return its statistics.

    A run that is corrupt or missing is left out, and is named in a warning and on the page. The
    replays run the study's stored code, and are left out unless you have run that code before.

    Args:
        folder: The study's results directory.
        metrics: Further metrics by name. Each is a function, or `"file.py:name"`, from the steps of
            one episode to a number or None.
        where: The values of the swept settings that the detailed figures show, by dotted key.
        workers: The number of processes that render images. Default: the usable cores, up to 4.
    """
    loader, directory = PluginLoader(), Path(folder).expanduser()
    worker_count = resolve_worker_count(workers)
    custom_metrics = {
        name: loader.load_plugin(source).target if isinstance(source, str) else source
        for name, source in (metrics or {}).items()
    }
    with lock_stored_study(directory) as results:
        analysis = StudyAnalysis(results, custom_metrics)
        write_study_report(analysis, where or {}, worker_count)
        if not results.missing:
            results.write_episodes()
    return analysis
