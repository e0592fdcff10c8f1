import threading

from lmphos.files.read_ahead import read_ahead


def test_closing_early_does_not_wait_for_the_worker():
    released, waits = threading.Event(), []

    def batches():
        yield 1
        waits.append(released.wait(5))
        yield 2

    ahead = read_ahead(batches())
    assert next(ahead) == 1
    ahead.close()
    assert waits == []
    released.set()
