"""The task of one wiki. While its pod runs, it keeps the pod's share of the rate up to date.

The share is an annotation of the pod, which Kubernetes shows to the program as a file. If that ever fails, the pod
goes on with the share that it has.
"""

import threading
import time
from functools import partial
from typing import Any

from . import commands, pod, shares
from .compat import task_states
from .form import Form
from .operator import DykArchiveOperator
from .shares import Share

POLL_SECONDS = 2
# Enough for the other tasks to poll, and for Kubernetes to tell their pods.
GIVE_BACK_SECONDS = 10
FINISHED = ("success", "failed", "skipped", "upstream_failed", "removed")


def task_id(wiki: str) -> str:
    return f"fetch_{wiki}"


class FetchOperator(DykArchiveOperator):
    def __init__(self, *, wiki: str, **kwargs: Any) -> None:
        super().__init__(command=partial(commands.fetch, wiki), **kwargs)
        self.wiki = wiki

    def manifest(self, form: Form, context: Any) -> dict[str, Any]:
        self.context = context
        self.form = form
        self.share = self.present_share()
        return pod.with_share(super().manifest(form, context), self.share)

    def unfinished_wikis(self) -> list[str]:
        """Those that wait for a retry count too. Where only one pod runs at a time, Airflow need not be asked."""
        if shares.pods_at_once(self.settings) == 1 or self.wiki not in self.form.wikis:
            return [self.wiki]
        states = task_states(self.context) if self.context else {}
        return [wiki for wiki in self.form.wikis if wiki == self.wiki or states.get(task_id(wiki)) not in FINISHED]

    def present_share(self) -> Share:
        return shares.share(self.wiki, self.unfinished_wikis(), self.form.rate, self.settings)

    def get_or_create_pod(self, pod_request_obj: Any, context: Any) -> Any:
        if context["ti"].try_number > 1 and len(self.unfinished_wikis()) > 1:
            self.log.info("Waiting for the other pods to give back this wiki's share, in case the task was cleared.")
            time.sleep(GIVE_BACK_SECONDS)
        return super().get_or_create_pod(pod_request_obj, context)

    def await_pod_completion(self, pod: Any) -> None:
        ended = threading.Event()
        follower = threading.Thread(target=self.follow_share, args=[ended], daemon=True)
        follower.start()
        try:
            super().await_pod_completion(pod)
        finally:
            ended.set()
            follower.join()

    def follow_share(self, ended: threading.Event) -> None:
        warned = False
        while not ended.wait(POLL_SECONDS):
            try:
                self.update_share()
            except Exception as error:
                if not warned:
                    self.log.warning("Cannot update the pod's share of the rate, so it keeps %s: %s", self.share, error)
                warned = True

    def update_share(self) -> None:
        share = self.present_share()
        if share != self.share:
            metadata = self.pod.metadata
            patch = {"metadata": {"annotations": pod.annotations(share)}}
            self.client.patch_namespaced_pod(metadata.name, metadata.namespace, patch, _request_timeout=30)
            self.share = share
