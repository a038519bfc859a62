"""`orexis.probe`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orexis.analysis.effects import ProbeResults, analyze_probe
from orexis.execution.executors import open_executor
from orexis.execution.jobs import raise_failures
from orexis.execution.resources import resolve_worker_count
from orexis.reports.probe_report import write_probe_report
from orexis.studies.probes.runner import describe_overrides, run_probes
from orexis.studies.results import lock_stored_study
from orexis.studies.trained_state import load_override_code


def probe(
    folder: str | Path,
    probes: Sequence[str] = (),
    *,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    trust_code: bool = False,
    quiet: bool = False,
) -> ProbeResults:
    """Evaluate a study's trained agents again under treatments, and write a page under `probes/`.

    Each restored agent must first repeat its stored evaluation. If a run cannot be probed, the
    others are stored and reported before the error is raised.

    Args:
        folder: The study's results directory.
        probes: Any of `hunger`, `blockade`, `sensitisation`, `no_cues` and `hunger:NEED`. Default:
            the first four, or with `set`, only the overridden settings against those of training.
        set: Settings to override, by dotted key.
        workers: The number of worker processes. Default: the usable cores.
        scheduler: The address of a Dask scheduler, or a Dask `Client`, to run on a cluster.
        trust_code: Whether to run code in `folder` that you have not run before.
        quiet: Whether to suppress progress messages.
    """
    directory = Path(folder).expanduser()
    probe_names = [probes] if isinstance(probes, str) else list(probes)
    overrides = load_override_code(set or {}, directory)
    worker_count = resolve_worker_count(workers)
    with (
        open_executor(worker_count, scheduler, directory) as executor,
        lock_stored_study(directory) as study,
    ):
        data, failures = run_probes(study, probe_names, overrides, executor, trust_code, quiet)
        results = analyze_probe(data)
        write_probe_report(study, data, results, describe_overrides(overrides), worker_count)
    raise_failures(failures, len(data.jobs.stored) + len(failures))
    return results
