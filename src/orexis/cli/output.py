"""Prints the results of the commands."""

import heapq
import re
from datetime import timedelta
from pathlib import Path

import pandas as pd
from rich import box, table
from rich.console import Console

from orexis.analysis.effects import ProbeResults
from orexis.analysis.study_analysis import StudyAnalysis
from orexis.analysis.sweeps import SweepLayout, format_point
from orexis.assays.results import AssayResults
from orexis.execution.resources import resolve_worker_count
from orexis.fitting.results import FitResults
from orexis.reports.assay_presenter import AssayPresenter
from orexis.reports.findings_text import describe_failed_checks
from orexis.reports.fit_tables import format_comparison
from orexis.reports.summary_text import collect_warnings, describe_effects
from orexis.reports.tables import format_summary
from orexis.reports.text import Table
from orexis.studies.probes.probe_data import compute_level_visits
from orexis.studies.results import StudyResults

MAX_ROW_COUNT = 200

_PAGE_FILE = "report.html"
_START_AND_REPORT_SECONDS = 9.0


def print_study(results: StudyResults) -> None:
    print_analysis(StudyAnalysis(results))


def print_analysis(analysis: StudyAnalysis) -> None:
    _print_table(format_summary(analysis.summary, analysis.layout.swept, analysis.headline_metrics))
    print(
        *collect_warnings(analysis.results) or ["Brackets are 95% t intervals over seeds."],
        sep="\n",
    )
    for point, checks in analysis.layout.split_common_points(analysis.checks):
        for sentence in describe_failed_checks(checks, analysis.layout):
            print(f"At {format_point(point)}: {sentence}" if point else sentence)
    print(f"Report: {analysis.results.directory / _PAGE_FILE}")


def print_probe(results: ProbeResults, study_directory: Path) -> None:
    study = StudyResults(study_directory)
    metrics = [metric for metric in study.metrics if metric.headline]
    layout = SweepLayout(compute_level_visits(study), study.swept, study.agents)
    for point, effects in layout.split_common_points(results.effects):
        for name, rows in effects.groupby("probe", sort=False):
            print(
                f"{name} {format_point(point)}".strip(),
                *describe_effects(rows, layout, metrics),
                sep="\n  ",
            )
    if study.missing:
        print(study.jobs.describe_missing())
    print(f"Report: {results.page}")


def print_assay(results: AssayResults, output_directory: Path) -> None:
    overview = AssayPresenter(results).create_overview()
    for content in overview.tables:
        _print_table(content)
    print(*overview.sentences, sep="\n")
    print(f"Report: {output_directory / _PAGE_FILE}")


def print_fit(results: FitResults, output_directory: Path) -> None:
    _print_table(format_comparison(results))
    print(*results.warnings, f"Report: {output_directory / _PAGE_FILE}", sep="\n")


def print_plan(runs: pd.DataFrame, requested_worker_count: int | None) -> None:
    for run, seconds, memory, disk in runs.itertuples(index=False):
        print(
            f"{run}: {seconds:,.0f} s, {memory / 1e9:.1f} GB of memory, {disk / 1e6:.0f} MB on disk"
        )
    if not len(runs):
        print("Every run is done.")
        return
    worker_count = min(resolve_worker_count(requested_worker_count), len(runs))
    finish_times = [_START_AND_REPORT_SECONDS] * worker_count
    for seconds in runs["seconds"]:  # each run goes to the first free worker
        heapq.heapreplace(finish_times, finish_times[0] + seconds)
    duration = timedelta(seconds=round(max(finish_times)))
    print(
        f"{len(runs):,} runs to do. Estimates: time {duration} on {worker_count} workers, "
        f"memory {runs['memory'].max() * worker_count / 1e9:.1f} GB, "
        f"disk {runs['disk'].sum() / 1e9:.2f} GB."
    )


def _print_table(content: Table) -> None:
    """Print each interval below its mean. A number is never truncated to fit the terminal."""
    grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False)
    label_count = content.label_count
    rows = [
        [*row[:label_count], *map(_break_lines, row[label_count:])]
        for row in content.rows[:MAX_ROW_COUNT]
    ]
    for index, name in enumerate(content.header):
        lines = [line for row in rows for line in row[index].split("\n")]
        width = max(map(len, [*lines, *name.split()]))
        grid.add_column(name, justify="left" if index < label_count else "right", width=width)
    for row in rows:
        grid.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(grid)
    if len(content.rows) > MAX_ROW_COUNT:
        print(f"These are the first {MAX_ROW_COUNT} of {len(content.rows):,} rows.")


def _break_lines(text: str) -> str:
    return re.sub(r" \((of [\d,]+) ", r"\n(\1\n", text.replace(" [", "\n["))
