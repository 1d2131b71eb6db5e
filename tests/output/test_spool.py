from flink_job.output.lines import Chunk
from flink_job.output.spool import SpoolReader, SpoolWriter


def test_repeated_and_torn_chunks_are_read_once_and_in_order(tmp_path):
    chunks = [Chunk("clusters", time_ms, 0, b"line %d\n" % time_ms) for time_ms in range(4)]
    for attempt in (chunks[:3], chunks[:0:-1]):
        writer = SpoolWriter(tmp_path)
        for chunk in attempt:
            writer.write(chunk)
        writer.close()
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-3])
    assert list(SpoolReader(tmp_path).chunks()) == chunks


def test_settled_chunks_are_handed_on_early_and_their_files_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr("flink_job.output.spool._FILE_BYTES", 100)
    chunks = [Chunk("clusters", time_ms, 0, bytes(60)) for time_ms in range(6)]
    writer, reader = SpoolWriter(tmp_path), SpoolReader(tmp_path)
    for time_ms, settled_ms in [(1, -1), (0, -1), (3, 1)]:
        writer.write(chunks[time_ms], settled_ms)
    assert list(reader.settled()) == chunks[:2]
    assert len(list(tmp_path.iterdir())) == 1
    for chunk in chunks:  # as after a restart
        writer.write(chunk, chunk.time_ms - 2)
    assert [*reader.settled(), *reader.chunks()] == chunks[2:]
