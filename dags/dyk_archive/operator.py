"""The task that runs one command of dyk-archive in a pod, and reads how it ended."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator

from . import pod
from .compat import AirflowException, AirflowFailException
from .form import Form
from .settings import Settings

# A failed check or a refusal, and wrong usage: the same run would fail again.
PERMANENT_EXIT_CODES = {1, 2}
# The key of the XCom that holds the time at which the pod was seen to have ended.
ENDED_AT = "ended_at"


class DykArchiveOperator(KubernetesPodOperator):  # type: ignore[misc]
    """The result comes back through the termination log, since XCom's sidecar needs `pods/exec`, and can hang."""

    template_fields = ()  # form values are data, so nothing here goes through Jinja

    def __init__(self, *, command: Callable[[Form], list[str]], settings: Settings, **kwargs: Any) -> None:
        launcher = {"pod_template_file": settings.executor_pod_template}
        super().__init__(
            name=f"dyk-archive-{kwargs['task_id']}",
            pod_template_file=settings.pod_template or None,
            executor_config=launcher if settings.executor_pod_template else None,
            pool=settings.pool or None,
            execution_timeout=pod.TIMEOUT,
            startup_timeout_seconds=900,  # a pod of low priority may wait for a node
            startup_check_interval_seconds=1,  # most wikis take less than the default 5 s
            termination_message_policy="FallbackToLogsOnError",  # a crash writes no termination log
            log_pod_spec_on_failure=False,  # it would bury the cause
            log_events_on_failure=True,
            deferrable=False,  # a deferred task ends outside `execute_sync`, and is not counted as active
            **kwargs,
        )
        # A rerun that attached to an old pod would do no work. The argument's name varies with the version.
        self.reattach_on_restart = False
        self.command = command
        self.settings = settings

    def build_pod_request_obj(self, context: Any = None, **options: Any) -> Any:
        """`airflow tasks test --dry-run` calls this with no context."""
        form = Form.read(context["params"] if context else self.params, self.settings)
        self.full_pod_spec = PodGenerator.deserialize_model_dict(self.manifest(form, context))
        return super().build_pod_request_obj(context, **options)

    def manifest(self, form: Form, context: Any) -> dict[str, Any]:
        return pod.manifest(self.command(form), form, self.settings, context["run_id"] if context else "dry-run")

    def execute_sync(self, context: Any) -> None:
        try:
            super().execute_sync(context)
        except AirflowException:
            if not self.ending():  # Airflow's own error says why the pod never ran, or vanished
                raise
        if not (ending := self.ending()):
            raise AirflowException("The pod was not seen to end, so its work may not be done.")
        context["ti"].xcom_push(key="return_value", value=ending)
        context["ti"].xcom_push(key=ENDED_AT, value=datetime.now(UTC).isoformat(timespec="milliseconds"))
        if code := ending["exit_code"]:
            failure = AirflowFailException if code in PERMANENT_EXIT_CODES else AirflowException
            raise failure(f"dyk-archive exited with {code}: {ending['error']}{advice(ending['result'] or {})}")
        if ending["error"]:
            raise AirflowException(f"The pod exited with 0 but left no result. Is {self.settings.image} dyk-archive?")

    def ending(self) -> dict[str, Any] | None:
        """`exit_code`, `error` and `result`, once the container has ended."""
        statuses = self.remote_pod and self.remote_pod.status and self.remote_pod.status.container_statuses
        ended = next((each.state.terminated for each in statuses or [] if each.name == self.base_container_name), None)
        if not ended:
            return None
        try:
            written = json.loads(ended.message)
            return {"exit_code": ended.exit_code, "error": written["error"], "result": written["result"]}
        except (KeyError, TypeError, ValueError):  # it died first, so Kubernetes gives a reason and the log's end
            error = ": ".join(filter(None, [ended.reason, ended.message])) or "no termination log"
            return {"exit_code": ended.exit_code, "error": error, "result": None}


def advice(result: dict[str, Any]) -> str:
    """The end of the task's error, and so of its log and its alert."""
    if not (entry := result.get("wiki_entry")):
        return ""
    return (
        "\n\nRead the findings in this task's log. If they are right, trigger the DAG with this as its Wiki entry, "
        f"which the table will remember:\n\n{entry}"
    )
