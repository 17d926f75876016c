import os
import subprocess
import uuid

import pytest

from tests.program import CONTACT, Program, finish

IMAGE = os.environ.get("IMAGE") or "dyk-archive"


class Docker:
    """Runs the image against the fake server, with `folder` mounted at its own path unless `mount` is off."""

    def __init__(self, folder, endpoint):
        self.folder, self.endpoint = folder, endpoint
        self.lake = Program(folder)
        self.names = []
        folder.chmod(0o777)

    def start(self, *args, flags=(), env=None, mount=True):
        self.names.append(f"dyk-archive-test-{uuid.uuid4()}")
        env = {"DYK_CONTACT": CONTACT, "DYK_ENDPOINT": self.endpoint, "DYK_RATE": "1000", **(env or {})}
        command = ["docker", "run", "--network=host", f"--name={self.names[-1]}", *flags]
        command += [f"--env={name}={value}" for name, value in env.items()]
        command += [f"--volume={self.folder}:{self.folder}", f"--workdir={self.folder}"] if mount else []
        return subprocess.Popen([*command, IMAGE, *args], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run(self, *args, exits=0, **options):
        return finish(self.start(*args, **options), exits)

    def terminate(self):
        """Sends SIGTERM to the newest container, and SIGKILL a second later."""
        subprocess.run(["docker", "stop", "--timeout=1", self.names[-1]], check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def image():
    return IMAGE


@pytest.fixture
def docker(tmp_path, fake):
    docker = Docker(tmp_path, fake.url)
    yield docker
    for name in docker.names:
        subprocess.run(["docker", "rm", "--force", name], check=True, stdout=subprocess.DEVNULL)
