"""Writers that meet with an accident, each in a process of its own."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
import threading

from map.drives import drive
from tqdm import tqdm

from metricloc import MetriclocError, add_recordings, build_map, remove_recording

_PROCESSES = multiprocessing.get_context("forkserver")  # imports the library once for them all
_PROCESSES.set_forkserver_preload(["metricloc.map.build"])
_CHANGES = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")


def write(action, path, model):
    second = drive("second", range(10, 30))
    if action == "add":
        add_recordings(path, second)
    else:
        build_map(second, path, model=model, overwrite=action == "overwrite")


def apart(accident, *arguments):
    """Runs `accident` in a new process. Gives its exit code, and its result if it has one."""
    results = _PROCESSES.SimpleQueue()
    process = _PROCESSES.Process(target=_report, args=(results, accident, *arguments))
    process.start()
    process.join()
    return process.exitcode, None if results.empty() else results.get()


def _report(results, accident, *arguments):
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leak
    results.put(accident(*arguments))


def killed(moment, action, path, model):
    """Dies at that use of a file in the map. A survivor gives the commit's use and the count."""
    uses, renames = itertools.count(), []

    def watch(event, arguments):
        # rmtree names files relative to their open folder.
        if event in _CHANGES and (event != "open" or str(path) in str(arguments[0])):
            use = next(uses)
            if use == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            if event == "os.rename":
                renames.append(use)

    sys.addaudithook(watch)
    write(action, path, model)
    return renames[-1], next(uses)


def churn(path):
    for _ in range(4):
        add_recordings(path, drive("second", range(10, 13)))
        remove_recording(path, "second")


def out_of_space(most_bytes, action, path, model):
    """Writes fail partway, as on a full disk. Gives the error."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        write(action, path, model)
    except MetriclocError as error:
        return str(error)
