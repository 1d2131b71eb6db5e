"""Run the job from files to a folder."""

import os
from bisect import bisect
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from py4j.protocol import Py4JError
from pyflink.util.exceptions import JavaException

from flink_job.errors import UserError
from flink_job.job import comovement
from flink_job.objects.listed import read_objects
from flink_job.output.lines import Chunk, unused_chunks
from flink_job.output.results import output_folder, run_files_in, write_results
from flink_job.output.spool import SpoolReader, SpoolWriter
from flink_job.predictors import load_predictor
from flink_job.reading import Input, read_input
from flink_job.runtime.files import Packets, packet_source, spool_sink, stage_packets
from flink_job.runtime.local import Jvm, local_environment
from flink_job.runtime.rest import last_cause
from flink_job.runtime.warm_up import warm_up
from flink_job.settings import MAX_PARALLELISM, Settings
from flink_job.stages.alert import AlertRules
from flink_job.units import format_time

_MANY_OBJECTS, _OBJECTS_PER_SHARD = 1000, 8000
_MOST_SLOTS = 4  # unasked: slots share one interpreter, and each holds a forecast in memory


class Progress(Protocol):
    def __call__(self, doing: str, share: float | None = None) -> None: ...


def run_files(
    paths: Sequence[str],
    out: Path,
    settings: Settings,
    *,
    overwrite: bool = False,
    output_format: str = "jsonl",
    progress: Progress = lambda doing, share=None: None,
) -> dict[str, Any]:
    """Returns the summary."""
    predictor = load_predictor(settings).description
    AlertRules.load(settings)  # refuses bad zones before any work is done
    read_objects(settings)
    with output_folder(out, run_files_in(out, output_format, paths), overwrite) as folder:
        scratch = folder.scratch
        progress("Reading")
        with read_input(paths, settings, scratch) as source:
            if settings.parallelism is None and source.objects >= _MANY_OBJECTS:
                settings = replace(settings, parallelism=min(os.cpu_count() or 1, _MOST_SLOTS))
            jvm = Jvm.start(folder.path / "flink.log")
            progress("Loading kernels (the first run compiles them)")
            warm_up(settings)
            progress("Sorting")
            _spool_rejects(source, scratch)
            shards = _shards(source.objects, settings.slots)
            packets = stage_packets(source.batches(), settings.step_ms, shards, scratch)
        facts = source.facts(paths) | {
            "predictor": predictor,
            "probabilities": True,
        }
        with closing(_job_chunks(jvm, packets, source.last_ms, settings, progress)) as chunks:
            return write_results(folder, chunks, settings, facts, output_format)


def _shards(objects: int, parallelism: int) -> int:
    """Results do not depend on this. A shard costs time at every step, so few objects get one."""
    if objects < _MANY_OBJECTS:
        return 1
    return min(-(-objects // (_OBJECTS_PER_SHARD * parallelism)) * parallelism, MAX_PARALLELISM)


def _spool_rejects(source: Input, scratch: Path) -> None:
    """Rows without an id or a time cannot enter the job."""
    writer = SpoolWriter(scratch)
    for part, rejects in enumerate(source.rejects()):
        writer.write_all(unused_chunks(rejects, part))
    writer.close()


def _job_chunks(
    jvm: Jvm, packets: Packets, last_ms: int, settings: Settings, progress: Progress
) -> Generator[Chunk]:
    """Run the job, and hand on its output as it settles."""
    spool = SpoolReader(packets.folder)
    if packets.count:
        progress("Starting Flink")
        environment = local_environment(jvm, settings, packets.folder)
        chunks = comovement(packet_source(environment, packets), settings, last_ms)
        spool_sink(chunks, packets.folder, settings.lag_ms)
        times_ms = packets.index()["time_ms"]
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(environment.execute, "comove")
            try:
                while not wait([job], timeout=0.2).done:
                    yield from spool.settled()
                    if (done_ms := spool.settled_ms + settings.lag_ms) >= times_ms[0]:
                        share = bisect(times_ms, done_ms) / len(times_ms)
                        progress(f"At {format_time(min(done_ms, last_ms))}", share)
                job.result()
            except (Py4JError, JavaException) as error:
                cause = last_cause(str(error)) if jvm.process.poll() is None else "its JVM ended"
                raise UserError(f"the Flink job failed: {cause}; its log is {jvm.log}") from None
            except BaseException:
                jvm.stop()  # nothing of an interrupted run is kept, so there is nothing to wait for
                raise
    yield from spool.chunks()
