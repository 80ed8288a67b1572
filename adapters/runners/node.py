"""Node's own test runner, through a reporter of our own, since its JUnit reporter names no files."""

import re

from .listing import LISTING, read_listing
from .project import Project
from .runner import Call, Runner

_REPORTER = r"""
import { inspect } from 'node:util';
import { resolve } from 'node:path';

export default async function* (events) {
  const titles = [], printed = new Map();
  for await (const { type, data } of events) {
    const file = data?.file ? resolve(data.file.replace(/^file:\/\//, '')) : '';
    if (type === 'test:stderr') printed.set(file, ((printed.get(file) ?? '') + data.message).slice(-16000));
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const error = data.details?.error, cause = error?.cause ?? error;
    const derived = ['subtestsFailed', 'cancelledByParent'].includes(error?.failureType);
    const wholeFile = data.nesting === 0 && resolve(data.name) === file, suite = data.details?.type === 'suite';
    if ((wholeFile || suite) && (!error || derived)) continue;
    const skipped = (data.skip ?? data.todo ?? false) !== false;
    const status = wholeFile ? 'broken' : skipped || derived ? 'skipped' : error ? 'failed' : 'passed';
    const output = wholeFile ? printed.get(file) ?? '' : error ? cause.stack ?? inspect(cause) : '';
    const reason = wholeFile ? output.match(/^\w*Error\b.*/m)?.[0] ?? '' : error ? String(cause) : '';
    const id = wholeFile ? file : [file, ...titles.slice(0, data.nesting), data.name].join(' > ');
    yield JSON.stringify({ id, status, name: data.name, file, reason, output }) + '\n';
  }
  yield 'null\n';
}
"""


def _instrument(call: Call) -> list[str]:
    program, *rest = call.narrowed(name_words=1, switches=r"--test|--experimental-\S+|--no-\S+")
    paths = len(call.only.paths) if call.only else 0
    # Node reads no options after the first file, and wants one destination for each reporter.
    own = re.sub(r"--test-reporter(-destination)?[ =]\S+", "", " ".join([*rest[paths:], *rest[:paths]]))
    reporter = f"--test-reporter={call.report('reporter.mjs')} --test-reporter-destination={call.report(LISTING)}"
    return [program, reporter, own]


def _declared(project: Project) -> str | None:
    tests = project.sample(r"(^|/)test/.*\.[cm]?js$|[._-]test\.[cm]?js$|(^|/)test(-[^/]*)?\.[cm]?js$")
    return "node --test" if any("node:test" in text for text in tests) else None


NODE = Runner(
    program=r"(node|tsx)( \S+)*? --test",
    instrument=_instrument,
    read=read_listing,
    declared=_declared,
    helpers={"reporter.mjs": _REPORTER},
)
