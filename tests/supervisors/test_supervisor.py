import pytest
import trio

from nh.supervisors.mailbox import Mailbox, NoReply
from nh.supervisors.restarts import Restart, RestartLimit, Strategy
from nh.supervisors.supervisor import Supervisor, TooManyRestarts
from nh.supervisors.tree import Child, Node

LIMIT = RestartLimit(restarts=3, within_s=100, first_delay_s=1, longest_delay_s=3)


def root(notices=None):
    return Node(Child("root", None), observe=[].append if notices is None else notices.append)


def logged(name, log, *, crashes_after=(), stop_takes_s=0, **options):
    """A child that crashes after each of the given delays in turn, and then keeps running."""
    delays = iter(crashes_after)

    async def run(_):
        log.append(f"start {name}")
        try:
            await trio.sleep(next(delays, float("inf")))
            raise RuntimeError(name)
        finally:
            with trio.CancelScope(shield=True):
                await trio.sleep(stop_takes_s)
            log.append(f"stop {name}")

    return Child(name, run, limit=LIMIT, **options)


async def test_children_start_in_order_and_stop_in_reverse_even_when_cancelled(autojump_clock):
    log = []
    with trio.move_on_after(5):
        await Supervisor(*(logged(name, log, stop_takes_s=ord(name) - 96) for name in "abc")).run(root())

    assert log == ["start a", "start b", "start c", "stop c", "stop b", "stop a"]


async def test_a_child_that_is_slow_to_stop_does_not_hold_up_the_next(autojump_clock):
    log = []
    async with Supervisor(logged("a", log), logged("slow", log, stop_takes_s=60, shutdown_s=1)).open(root()):
        pass

    assert log[2:] == ["stop a", "stop slow"]


@pytest.mark.parametrize(
    ("restart", "crashes", "runs"),
    [
        (Restart.PERMANENT, True, 2),
        (Restart.PERMANENT, False, 2),
        (Restart.TRANSIENT, True, 2),
        (Restart.TRANSIENT, False, 1),
        (Restart.TEMPORARY, True, 1),
        (Restart.TEMPORARY, False, 1),
    ],
)
async def test_restart_kinds(autojump_clock, restart, crashes, runs):
    started, parent = [], root()

    async def run(_):
        started.append(1)
        if len(started) > 1:
            await trio.sleep_forever()
        if crashes:
            raise RuntimeError

    async with Supervisor(Child("child", run, restart=restart)).open(parent):
        await trio.sleep(10)
        assert (len(started), len(parent.children)) == (runs, runs - 1)


async def test_restarts_back_off_and_then_escalate(autojump_clock):
    times = []

    async def run(_):
        times.append(trio.current_time())
        raise RuntimeError("boom")

    with pytest.RaisesGroup(pytest.RaisesExc(TooManyRestarts, match="root/child .* RuntimeError: boom")):
        await Supervisor(Child("child", run, limit=LIMIT)).run(root())

    assert times == [0, 1, 3, 6]


async def test_crashes_that_are_far_apart_never_reach_the_limit(autojump_clock):
    parent = root()
    async with Supervisor(logged("a", [], crashes_after=[200] * 10)).open(parent):
        await trio.sleep(5_000)
        [child] = parent.statistics().children

    assert (child.state, child.restarts, child.last_crash) == ("running", 10, "RuntimeError: a")


async def test_a_child_that_is_given_up_on_leaves_its_siblings_alone(autojump_clock):
    log, reasons, notices = [], [], []

    async def give_up(reason):
        reasons.append(reason)

    children = logged("good", log), logged("bad", [], crashes_after=[0] * 9, give_up=give_up)
    async with Supervisor(*children).open(root(notices)):
        await trio.sleep(60)
        assert (log, reasons) == (["start good"], ["RuntimeError: bad"])

    happened = [notice.happening for notice in notices if notice.node.path == "root/bad"]
    assert happened == ["started", *["crashed", "restarted"] * 3, "crashed", "given_up"]


async def test_an_escalation_restarts_the_whole_subtree(autojump_clock):
    log = []
    inner = Supervisor(logged("a", log), logged("b", [], crashes_after=[0] * 4))
    async with Supervisor(Child("inner", inner.run)).open(root()):
        await trio.sleep(60)
        assert log == ["start a", "stop a", "start a"]


async def test_rest_for_one_restarts_the_later_children_in_order(autojump_clock):
    log = []
    children = logged("a", log), logged("b", log, crashes_after=[5]), logged("c", log), logged("d", log)
    async with Supervisor(*children, strategy=Strategy.REST_FOR_ONE).open(root()):
        await trio.sleep(60)
        assert log[4:] == ["stop b", "stop d", "stop c", "start b", "start c", "start d"]


async def test_the_mailbox_outlives_a_crash_and_only_the_message_in_hand_is_lost(autojump_clock):
    mailbox, handled = Mailbox(), []

    async def run(_):
        async for letter in mailbox:
            handled.append(1 / letter.message)
            letter.reply("ok")

    async with Supervisor(Child("actor", run, mailbox=mailbox, limit=LIMIT)).open(root()):
        with pytest.raises(NoReply, match="actor crashed"):
            await mailbox.ask(0, within_s=30)
        mailbox.tell(2)
        assert await mailbox.ask(4, within_s=30) == "ok"

    assert handled == [0.5, 0.25]


@pytest.mark.parametrize("after_s", [0, 0.5, 5], ids=["before it ran", "in its back-off", "while it runs"])
async def test_a_removed_child_stays_stopped(autojump_clock, after_s):
    log, parent = [], root()
    async with Supervisor().open(parent) as supervisor:
        node = supervisor.add(logged("a", log, crashes_after=[0]))
        if after_s:
            await trio.sleep(after_s)
        await supervisor.remove(node)
        stopped = [*log]
        await trio.sleep(60)

    assert (log, parent.children) == (stopped, [])
    assert log[-1] == "stop a"
