"""Faults that are there before a run: a damaged file, a path with two spellings, a second name, a wrong clock."""

import os
import time
import uuid
from pathlib import Path

from pyiceberg.table import StaticTable

from tests.faults.injectors import skewed
from tests.program import finish

DAY = 86_400


def a_file_is_damaged(trial, _):
    """`expire` deletes nothing, `fetch` spreads nothing, and the table is whole once the file is back."""
    trial.judge(finish(trial.fetch()))
    table = trial.program.table()
    snapshot = table.current_snapshot()
    data = [task.file.file_path for task in table.scan().plan_files()]
    manifests = [manifest.manifest_path for manifest in snapshot.manifests(table.io)]
    location = trial.dice.choice(trial.dice.choice([[snapshot.manifest_list], manifests, data]))
    with table.io.new_input(location).open() as file:
        sound = file.read()
    kinds = ["lost", "cut", "flipped" if location in data else "cut after its header"]
    kind = trial.dice.choice(kinds)
    print(f"{location} is {kind}")

    store(table, location, damaged(sound, kind, trial.dice))
    # `expire` reads no data file, so it sees only that one is lost or cut.
    expire = finish(trial.expire(), exits=0 if kind == "flipped" else 1)
    assert kind == "flipped" or location.rpartition("/")[2] in expire.stderr, expire.stderr
    trial.go_on()
    fetch = finish(trial.fetch(), exits=None)
    store(table, location, sound)
    trial.judge(fetch, exits=(0, 1))


def damaged(content, kind, dice):
    place = dice.randrange(len(content))
    return {
        "lost": None,
        "cut": content[:place],
        # An Avro file's header ends with the same 16 bytes as each of its blocks.
        "cut after its header": content[: content.index(content[-16:]) + 16],
        "flipped": content[:place] + bytes([content[place] ^ 1 << dice.randrange(8)]) + content[place + 1 :],
    }[kind]


def store(table, location, content):
    if table.io.new_input(location).exists():
        table.io.delete(location)
    if content is not None:
        with table.io.new_output(location).create() as file:
            file.write(content)


def a_path_is_respelled(trial, _):
    """On local files."""
    fetch = finish(trial.fetch())
    table = trial.program.table()
    folder = table.location().removeprefix("file://")
    link = trial.program.folder / f"link-{uuid.uuid4().hex[:8]}"
    link.symlink_to(folder)
    spellings = [f"file://{link}", f"file://{folder}/.", f"file://{folder}/data/..", f"file:{folder}/", str(link)]
    part = trial.dice.choice(["data", "metadata"])
    with table.transaction() as change:
        change.set_properties({f"write.{part}.path": f"{trial.dice.choice(spellings)}/{part}"})
    age(folder, days=4)
    finish(trial.expire())
    trial.judge(fetch)


def the_table_gets_a_second_name(trial, _):
    """On local files. An `expire` under either name leaves the other table whole."""
    fetch = finish(trial.fetch())
    catalog = trial.program.catalog()
    table = trial.program.table()
    files = [table.metadata_location, *(entry.metadata_file for entry in table.metadata.metadata_log)]
    second = f"{trial.program.table_name}_again"
    # An earlier `expire` may have broken some of those states.
    whole = [file for file in files if is_whole(StaticTable.from_metadata(file))]
    other = catalog.register_table(second, trial.dice.choice(whole))
    age(table.location().removeprefix("file://"), days=4)
    if trial.dice.random() < 0.5:
        finish(trial.expire())
        assert is_whole(other), "the second table lost a file"
    else:
        finish(trial.expire({"DYK_TABLE": second}))
    catalog.drop_table(second)
    trial.judge(fetch)


def is_whole(table):
    """Whether its metadata file is there, and all that its current snapshot needs."""
    try:
        files = [table.metadata_location, *(task.file.file_path for task in table.scan().plan_files())]
    except FileNotFoundError:
        return False
    # PyIceberg remembers the manifests that it has read.
    if snapshot := table.current_snapshot():
        files.append(snapshot.manifest_list)
    return all(table.io.new_input(file).exists() for file in files)


def age(folder, days):
    for path in Path(folder).rglob("*"):
        os.utime(path, (time.time() - days * DAY,) * 2)


def a_writers_clock_is_wrong(trial, _):
    """By less than Kerberos and S3 refuse. Writers with the right time go on after it."""
    trial.judge(finish(trial.fetch()))
    trial.go_on()
    seconds = trial.dice.choice([-240, -90, 90, 240])
    trial.judge(finish(trial.fetch(skewed(trial.program, seconds))))
    trial.go_on()
    fetch = finish(trial.fetch())
    # A REST catalog stamps such a commit with its own time, and may refuse until that has caught up.
    expire = finish(trial.expire(), exits=None)
    assert expire.returncode == 0 or (expire.returncode == 1 and "HTTP 400" in expire.stderr), expire.stderr
    trial.judge(fetch)
