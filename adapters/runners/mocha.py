"""Mocha, through a reporter of our own, since its JSON reporter cannot write to a file before version 9.1."""

import re
from collections.abc import Iterator

from .javascript import error_line
from .listing import LISTING, read_listing
from .results import Result, Status
from .runner import Call, NoReport, Remains, Runner

_REPORTER = f"""
const fs = require('fs'), path = require('path');

module.exports = function (runner) {{
  const records = [];
  const note = (status) => (test, error) => {{
    const file = test.file || (test.parent && test.parent.file) || '';
    const id = [file, ...test.titlePath()].join(' > ');
    const reason = error ? String(error) : '', output = error ? String(error.stack || error) : '';
    records.push({{ id, status, name: test.title, file, reason, output }});
  }};
  runner.on('pass', note('passed')).on('fail', note('failed')).on('pending', note('skipped'));
  runner.on('end', () => {{
    const lines = [...records, null].map((record) => JSON.stringify(record) + '\\n');
    fs.writeFileSync(path.join(__dirname, '{LISTING}'), lines.join(''));
  }});
}};
"""


def _instrument(call: Call) -> list[str]:
    words = call.narrowed(name_words=1, switches=r"--(recursive|exit|bail|check-leaks)")
    # Mocha refuses a second reporter.
    own = re.sub(r" (-R|--reporter)[ =]\S+| (-b|--bail)(?= |$)", "", " ".join(words))
    return [own, "--reporter", call.report("reporter.cjs"), "--no-bail"]


def _read(remains: Remains) -> Iterator[Result]:
    try:
        yield from read_listing(remains)
    except NoReport:
        # One file that does not load stops the whole run.
        if not re.search(r"Exception during run|^ {4}at \S", remains.output, re.MULTILINE):
            raise
        yield Result(
            id="the test files", status=Status.BROKEN, reason=error_line(remains.output), output=remains.output
        )


MOCHA = Runner(program=r"_?mocha(\.js)?", instrument=_instrument, read=_read, helpers={"reporter.cjs": _REPORTER})
