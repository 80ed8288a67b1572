"""Node's own test runner, through a reporter of our own, since its JUnit reporter names no files."""

import re

from .listing import LISTING, read_listing
from .project import Project
from .runner import Call, Runner

_REPORTER = r"""
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';

// Node runs every file of a test folder. One that checks something, and is neither a suite nor a helper, is a test.
function isScript(file) {
  const source = readFileSync(file, 'utf8');
  return /\b(assert|expect|throw|exit)/.test(source) && !/node:test|^\s*(module\.)?exports?\b/m.test(source);
}

export default async function* (events) {
  const titles = [], printed = new Map();
  let cause;
  for await (const { type, data } of events) {
    const file = data?.file ? resolve(data.file.startsWith('file:') ? fileURLToPath(data.file) : data.file) : '';
    if (type === 'test:stderr') printed.set(file, ((printed.get(file) ?? '') + data.message).slice(-16000));
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const error = data.details?.error, throughSubtests = error?.failureType === 'subtestsFailed';
    if (error && !throughSubtests) cause = error.cause ?? error;
    const wholeFile = data.nesting === 0 && resolve(data.name) === file;
    const script = wholeFile && !throughSubtests && isScript(file);
    if (!script && (wholeFile || data.details?.type === 'suite') && (!error || throughSubtests)) continue;

    const record = { id: file, status: 'broken', name: '', file, reason: '', output: '' };
    if (wholeFile) {
      if (script) record.status = error ? 'failed' : 'passed';
      record.output = printed.get(file) ?? String(cause);
      record.reason = record.output.match(/^\w*Error\b.*/m)?.[0] ?? String(cause);
    } else {
      const skipped = (data.skip ?? data.todo ?? false) !== false;
      record.id = [file, ...titles.slice(0, data.nesting), data.name].join(' > ');
      record.name = data.name;
      record.status = skipped || error?.failureType === 'cancelledByParent' ? 'skipped' : error ? 'failed' : 'passed';
      if (error) Object.assign(record, { reason: String(cause), output: cause?.stack ?? inspect(cause) });
    }
    yield JSON.stringify(record) + '\n';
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
    tests = project.matching(r"(^|/)test/.*\.[cm]?js$|[._-]test\.[cm]?js$|(^|/)test(-[^/]*)?\.[cm]?js$")
    return "node --test" if any("node:test" in text for text in project.sample(tests)) else None


NODE = Runner(
    program=r"(node|tsx)( \S+)*? --test",
    instrument=_instrument,
    read=read_listing,
    declared=_declared,
    helpers={"reporter.mjs": _REPORTER},
)
