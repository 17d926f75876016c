"""Real Airflow on PostgreSQL, with a mailbox for its alerts: 3.3 through its REST API, and 2.11's scheduler alone."""

from tests.services.airflow.airflow2 import Airflow2
from tests.services.airflow.airflow3 import Airflow3

__all__ = ["Airflow2", "Airflow3"]
