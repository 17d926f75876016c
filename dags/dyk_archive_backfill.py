"""
Lands the HTML of the Wikipedias' Did You Know archives in one Iceberg table: a pod for each wiki, then a validation.

Each wiki commits alone and whole, and a rerun fetches only what is missing or changed, so **clearing a task is always
safe** and nothing here is urgent. Try a new deployment with **Discover only**.

### When the run is red

The cause is in the alert, at the end of the task's log, and in its XCom.

- **`choose_wikis`**: a setting is missing, or the form is wrong. Fix what it names, and trigger again.
- **`fetch_…` exited with 75**: the wiki, the catalog or the storage was down. Later, clear it with *Downstream*.
- **The wiki is suspect**: the table may not hold its whole archive. Read the findings in the task's log. Then trigger
  that wiki with the **Wiki entry** from its alert. The table remembers the entry for all later runs.
- **It would shrink**: if the pages really are gone, trigger that wiki with **Allow shrink**.
- **Any other exit 1 or 2**: a wrong setting, an expired ticket or a refused write. Fix it, and clear the task.
- **Exit 137 or 143, or no result**: the pod was evicted or ran out of memory, on every try. Clear it with *Downstream*.
- **`validate`** or **`completeness`**: trigger the wikis that its log names.
- **`expire`** or **`hand_over`**: the table is sound, and the next run tries again.

A red run starts no parser. The next green run hands over what it changed.

Tasks that wait for ever, with no error, have a `pool` that does not exist.
"""

from importlib import import_module
from pathlib import Path

# Airflow gives each DAG file a module name of its own. With a `__path__`, the folder beside this file is imported under
# that name, so it is found at any depth, and never mixed up with another copy's or another team's.
__path__ = [str(Path(__file__).with_name("dyk_archive"))]

dag = import_module(f"{__name__}.graph").build(runbook=__doc__)
