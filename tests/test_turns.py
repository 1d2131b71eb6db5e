import threading

import pytest

from flink_job.turns import in_turn, out_of_turn


def another_gets_its_turn(within_s):
    thread = threading.Thread(target=in_turn, args=(iter(()), []))
    thread.start()
    thread.join(within_s)
    return not thread.is_alive()


def test_a_small_step_keeps_others_waiting_except_where_it_steps_aside():
    def step():
        yield another_gets_its_turn(0.05)
        with out_of_turn():
            yield another_gets_its_turn(30)
        yield another_gets_its_turn(0.05)

    assert in_turn(step(), [b"small"]) == [False, True, False]


def test_a_large_step_takes_no_turn():
    def step():
        with out_of_turn():
            yield another_gets_its_turn(30)
        yield another_gets_its_turn(30)

    assert list(in_turn(step(), [bytes(1 << 20)])) == [True, True]


def test_a_step_that_fails_gives_up_its_turn():
    def step():
        with out_of_turn():
            yield 1 / 0

    with pytest.raises(ZeroDivisionError):
        in_turn(step(), [])
    assert another_gets_its_turn(30)
