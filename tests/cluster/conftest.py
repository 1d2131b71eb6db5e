from contextlib import closing

import pytest

from flink_job.output.lines import OUTPUTS
from flink_job.runtime.file_run import run_files
from tests.cluster.rig import EPILOGUE, Sandbox, Stream, message
from tests.scenes import settings


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, jvm):
    with Sandbox(tmp_path_factory.mktemp("sandbox")) as running:
        yield running


@pytest.fixture
def stream(cluster, request):
    name = getattr(request, "param", request.node.name.removeprefix("test_"))
    with closing(Stream(cluster, name)) as made:
        yield made


@pytest.fixture(scope="session")
def rows(harbour_rows):
    """Real AIS in time order, with some repeats to reject."""
    return sorted([*harbour_rows[:1500], *harbour_rows[100:1500:50]], key=lambda row: row[1])


@pytest.fixture(scope="session")
def file_run(jvm, tmp_path_factory):
    """The lines of an undisturbed run on a file, without those about the epilogue."""

    def run(rows, **flags):
        folder = tmp_path_factory.mktemp("file_run")
        (folder / "in.jsonl").write_bytes(b"\n".join(map(message, rows)))
        run_files([str(folder / "in.jsonl")], folder / "out", settings(flags))
        paths = {output: folder / "out" / f"{output}.jsonl" for output in OUTPUTS}
        return {
            output: [x for x in path.read_bytes().splitlines() if b'"2023-' not in x]
            if path.exists()
            else []
            for output, path in paths.items()
        }

    return run


@pytest.fixture(scope="session")
def expected(file_run, rows):
    """For a job that ends with its input."""
    return file_run(rows, model="harbour")


@pytest.fixture(scope="session")
def expected_live(file_run, rows):
    """For a job that goes on, and has read the epilogue."""
    return file_run(rows + EPILOGUE, model="harbour")
