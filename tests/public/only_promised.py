"""Keeps the members of a public class that are not on record out of the API reference."""

import json
from collections import defaultdict
from pathlib import Path

import griffe

MEMBERS = defaultdict(lambda: {"__init__"})
for path, words in json.loads(Path(__file__).with_name("names.json").read_bytes()).items():
    if "." in path:
        _, name, *member = path.split(".")
        MEMBERS[name] |= set(member or words.replace("=", "").split())


class OnlyPromised(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        if cls.name in MEMBERS:
            for name in set(cls.members) - MEMBERS[cls.name]:
                cls.del_member(name)
