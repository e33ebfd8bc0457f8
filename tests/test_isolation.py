import os
import subprocess
import sys

CALLER = """
import sys
from eddyscope.jobs._isolation import call_isolated
work = f"import time; pipe = open({sys.argv[1]!r}, 'w'); time.sleep(60); pipe.write('lived on')"
call_isolated("builtins:exec", work + "; pipe.close()", timeout=None)
"""


def test_a_killed_command_leaves_no_work_running(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with subprocess.Popen([sys.executable, "-c", CALLER, path]) as caller, path.open() as pipe:
        caller.kill()
        assert pipe.read() == ""
