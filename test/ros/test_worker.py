import threading
from queue import Empty, Queue

import pytest


@pytest.mark.parametrize("threads", [0, 1])
def test_frames_overlap_unless_threads_are_limited_and_finish_in_order(threads):
    from metricloc_ros.parameters import Settings
    from metricloc_ros.worker import Arrival, Worker

    begun, finished, release = Queue(), Queue(), threading.Event()

    def begin(arrival):
        begun.put(arrival.number)
        if arrival.number == 0:
            release.wait(30)
        return lambda: finished.put(arrival.number)

    worker = Worker(begin, Settings(threads=threads))
    try:
        worker.offer(Arrival("camera", 0, None, 0.0, None, "", True))
        assert begun.get(timeout=30) == 0
        worker.offer(Arrival("camera", 1, None, 0.0, None, "", True))
        if not threads:
            assert begun.get(timeout=30) == 1
        with pytest.raises(Empty):
            finished.get(timeout=0.2)
        assert begun.empty()
        release.set()
        assert [finished.get(timeout=30) for _ in range(2)] == [0, 1]
    finally:
        release.set()
        worker.stop()
