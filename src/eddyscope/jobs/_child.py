"""The child's side of an isolated call: take a request from the caller's pipe, and answer it."""

import contextlib
import logging
import os
import pickle
import pkgutil
import signal
import threading
import traceback
from logging.handlers import BufferingHandler
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO, NamedTuple

from eddyscope.core._errors import InputError

_IDLE_SECONDS = 15  # after which it gives back its memory


class CallRequest(NamedTuple):
    call: bytes  # `module:function` and the arguments, pickled, since opening them may fail
    folder: str  # the caller's working folder
    timeout: float | None


class Reply(NamedTuple):
    result: Any  # or an InputError
    fault: str | None  # any other exception, in words
    warnings: list[tuple[str, str]]  # each with its logger's name


def error_line(error: BaseException) -> str:
    """The last line of its traceback, or the first of those that its message takes."""
    return traceback.format_exception_only(error)[0].strip().splitlines()[0]


def serve() -> None:
    # Libraries print and read, so the caller's pipes move to where they cannot reach.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # which ends compiled code too
    inbox: SimpleQueue[CallRequest] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests, inbox], daemon=True).start()
    try:
        while True:
            pickle.dump(_answer(inbox.get(timeout=_IDLE_SECONDS)), replies, protocol=5)
            replies.flush()
    except Empty:
        os._exit(0)
    finally:
        os._exit(1)


def _listen(requests: BinaryIO, inbox: SimpleQueue[CallRequest]) -> None:
    """The pipe closes when the caller ends. Work that it left might else go on for hours."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(1)


def _answer(request: CallRequest) -> Reply:
    if hasattr(signal, "setitimer"):
        # Compiled code that spins keeps `_listen` from running. This ends it if the caller cannot.
        cores = os.cpu_count() or 1
        signal.setitimer(signal.ITIMER_PROF, (cores + 1) * (request.timeout or 0))
    log_records = BufferingHandler(capacity=10**6)
    logging.getLogger("eddyscope").handlers = [log_records]
    result, fault = None, None
    try:
        with contextlib.chdir(request.folder):
            function, arguments = pickle.loads(request.call)
            result = pkgutil.resolve_name(function)(*arguments)
    except InputError as error:
        result = error
    except Exception as error:
        fault = error_line(error)
    return Reply(
        result, fault, [(record.name, record.getMessage()) for record in log_records.buffer]
    )
