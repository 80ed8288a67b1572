import math

import pytest
import trio
import trio.testing

from nh.supervisors.mailbox import Mailbox, NoReply


async def test_messages_arrive_in_order_and_each_asker_gets_its_own_reply(nursery):
    mailbox, seen = Mailbox(), []

    async def double():
        async for letter in mailbox:
            seen.append(letter.message)
            letter.reply(letter.message * 2)

    mailbox.tell(1)
    nursery.start_soon(double)

    assert [await mailbox.ask(number, within_s=1) for number in (2, 0)] == [4, 0]
    assert seen == [1, 2, 0]


async def test_an_ask_gives_up_at_its_deadline_even_while_the_mailbox_is_full(autojump_clock):
    mailbox = Mailbox(capacity=1)
    assert [mailbox.tell("fits"), mailbox.tell("does not")] == [True, False]

    with pytest.raises(NoReply, match="within 3 s"):
        await mailbox.ask("waits", within_s=3)

    assert (trio.current_time(), mailbox.depth) == (3, 1)


async def test_an_ask_must_have_a_deadline():
    with pytest.raises(ValueError, match="deadline"):
        await Mailbox().ask("for ever", within_s=math.inf)


async def test_closing_fails_whoever_is_waiting_at_once(autojump_clock, nursery):
    mailbox = Mailbox()

    async def close_soon():
        await trio.testing.wait_all_tasks_blocked()
        mailbox.close()

    nursery.start_soon(close_soon)
    for message in ("queued", "too late"):
        with pytest.raises(NoReply, match="stopped"):
            await mailbox.ask(message, within_s=10)

    assert (trio.current_time(), mailbox.tell("dropped")) == (0, False)
