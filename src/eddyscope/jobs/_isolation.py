"""Call a function in a process of its own, so that a crash or a hang costs only that call.

The child is a fresh interpreter and not a `multiprocessing` one, which would import the caller's
script again. Arguments and results cross its pipes pickled; nothing pickled is stored.
"""

import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from typing import Any

from eddyscope.core._errors import InputError

# Work runs side by side, one call to a core.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NGS_NUM_THREADS"], "1"
)
_KILLED = (9, 15)  # SIGKILL and SIGTERM


class JobError(RuntimeError):
    """An isolated call raised, crashed or ran out of time."""


def call_isolated(function: str, *arguments: Any, timeout: float | None) -> Any:
    """Call `module:function`, which only the child imports. An `InputError` passes through."""
    # A child that was stopped from outside says nothing of the call, which is made once more.
    for _ in range(2):
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
                input=pickle.dumps((function, arguments)),
                capture_output=True,
                timeout=timeout,
                env=os.environ
                | _ONE_THREAD
                | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise JobError(f"it did not finish in {timeout:g} s") from None
        if -child.returncode not in _KILLED:
            break
    if child.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if child.returncode < 0:
        raise JobError(f"its process was ended by signal {-child.returncode}")
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise JobError(last_words[0] if last_words else f"exit status {child.returncode}")
    result = pickle.loads(child.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _end_with(parent: int) -> None:
    """A caller that is killed cannot stop its child, which might else work for hours."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _serve() -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # Libraries print to standard output, so the result takes a copy of it that they cannot reach.
    with os.fdopen(os.dup(1), "wb") as channel:
        os.dup2(2, 1)
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = pkgutil.resolve_name(function)(*arguments)
        except InputError as error:
            result = error
        pickle.dump(result, channel)
