"""The whole job for 25 wikis, against the fake server: python3 -m tests.fakewiki.demo BINARY WAREHOUSE"""

import os
import shlex
import subprocess
import sys

from tests.fakewiki import FakeWikis


def main(binary, warehouse):
    # The settings of a real deployment, such as DYK_CATALOG or a proxy, must not steer made-up pages.
    env = {name: os.environ[name] for name in ("PATH", "TERM", "LANG", "NO_COLOR") if name in os.environ}
    with FakeWikis() as fake:
        fetch = ["fetch", "--all", "--endpoint", fake.url, "--contact", "demo@example.org", "--rate", "50"]
        for arguments in (fetch, ["validate"]):
            command = [binary, *arguments, "--warehouse", warehouse]
            print(f"\n$ {shlex.join(command)}", flush=True)
            if code := subprocess.run(command, env=env).returncode:
                return code
    print(f"\nThe pages are made up. Try next: {shlex.join([binary, 'coverage', '--warehouse', warehouse])}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
