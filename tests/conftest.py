import gzip
import signal

import pytest

from flink_job.cli.demo import SAMPLE


def pytest_configure():
    """Children inherit an ignored or blocked signal, as SIGINT is in a shell's background jobs.

    A signal with a handler has its default action in them. Here, it still does nothing.
    """
    numbers = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    for number in numbers:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def harbour_rows():
    """The bundled hours of real AIS, in time order."""
    lines = gzip.decompress(SAMPLE.read_bytes()).decode().splitlines()[1:]
    fields = (line.split(",") for line in lines)
    return [(name, int(time), float(lon), float(lat)) for name, time, lon, lat in fields]


@pytest.fixture(scope="session")
def jvm(tmp_path_factory):
    """One JVM serves all tests, because the first job in each is slow to start."""
    from flink_job.runtime.local import Jvm

    running = Jvm.start(tmp_path_factory.mktemp("flink") / "flink.log")
    running.connect()
    return running


@pytest.fixture(scope="session")
def broker_server(tmp_path_factory):
    from flink_job.runtime.servers import Broker

    with Broker(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def broker(broker_server):
    """HOST:PORT of a real Kafka broker, which creates no topic by itself."""
    return broker_server.address
