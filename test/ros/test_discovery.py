import os
import threading

import pytest

from metricloc_ros.discovery import announcing


def test_every_thread_gets_its_cores_and_scheduler_back_even_after_an_error():
    def state(thread):
        return os.sched_getaffinity(thread), os.sched_getscheduler(thread)

    before, stop = state(0), threading.Event()
    listener = threading.Thread(target=stop.wait, daemon=True)
    with pytest.raises(RuntimeError), announcing():
        listener.start()
        assert state(listener.native_id) == ({max(before[0])}, os.SCHED_BATCH)
        raise RuntimeError("no node")
    assert state(0) == state(listener.native_id) == before
    stop.set()
