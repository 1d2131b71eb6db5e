import pytest

from flink_job.output import journal
from flink_job.output.journal import Mark, StoredChunk
from flink_job.output.lines import Chunk
from flink_job.state.formats import decode, encode

A, B, C = (("any", time_ms, 0) for time_ms in range(3))


@pytest.mark.parametrize(
    ("marked", "is_all", "committed"),
    [
        ([], False, []),
        ([A], False, [True]),
        ([B], False, [False, True]),
        ([A], True, [True, False, False]),
        ([A, C, B], True, [True, True, True]),
    ],
)
def test_a_chunk_is_lost_once_a_later_one_is_marked_or_no_more_come(marked, is_all, committed):
    marks = [Mark.parse(Mark("series", name, {}).text()) for name in marked]
    assert journal.settled([A, B, C], marks, is_all) == committed


def test_only_what_the_topics_hold_beyond_the_state_is_skipped():
    rejected = journal.of_input(Chunk("rejects", 0, 0, b""), 3, 70)[:3]
    state = dict(map(journal.sequence_of, [("novel", 10, 0), ("other", 30, 0)]))
    topics = state | dict(map(journal.sequence_of, [("novel", 20, 0), ("novel", 50, 2), rejected]))
    mark = Mark.parse(Mark("series", rejected, topics).text())
    written = journal.ahead_of(state, [mark])
    skipped = [("novel", 20, 0), ("novel", 40, 3), ("novel", 50, 2), rejected]
    kept = [("novel", 30, 0), ("novel", 50, 3), ("novel", 10, -1), ("other", 30, 0)]
    assert [x for x in skipped + kept if journal.is_within(x, written)] == skipped
    assert mark.input_offsets() == {3: 70}


def test_a_stored_chunk_comes_back():
    chunk = Chunk("clusters", -5, 2, b"line\n" * 1000 + bytes(3))
    assert decode(encode(StoredChunk.of(chunk))).chunk() == chunk
