"""An example of a DAG that the table's asset starts. Copy this file and parse_changes.py into Airflow's DAG folder.

The worker needs `dyk-archive` on its PATH, and the variables that lead to the table, such as DYK_CATALOG.
"""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

try:
    from airflow.sdk import DAG, Asset, task
except ImportError:  # Airflow 2
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.models import DAG

PAGES = Asset("dyk-archive://dyk_archive_backfill/wmf_content.dyk_archive_pages_html_content")
DATABASE = Path.home() / "dyk-links.db"


def parse(inlet_events: Any) -> None:
    """Reads the newest valid snapshot, since the table's current one may be from a run that is red or not over."""
    snapshot = inlet_events[PAGES][-1].extra["snapshot"]
    parser = Path(__file__).with_name("parse_changes.py")
    subprocess.run([sys.executable, parser, "--snapshot", snapshot, DATABASE], check=True)


with DAG("dyk_links", schedule=[PAGES], start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False, max_active_runs=1):
    task(parse, inlets=[PAGES], retries=2)()
