#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: cpython.py NAME...

Runs modules or classes of CPython's tests, and prints each test's outcome.
"""

import collections
import sys
import unittest

from test import _test_multiprocessing

# The tests sleep this many seconds for another process to act.
# Their own 0.1 is too short under emulation.
_test_multiprocessing.DELTA = 2


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.by_name = {}

    def startTest(self, test):
        super().startTest(test)
        self.by_name[test.id()] = "passed"

    def addSkip(self, test, reason):
        self.by_name[test.id()] = "skipped"

    def addFailure(self, test, error):
        self.by_name[test.id()] = "failed"
        print(f"# {test.id()}: {error[1]!r:.200}", flush=True)

    addError = addFailure

    def addSubTest(self, test, subtest, error):
        if error:
            self.addFailure(test, error)


def main():
    outcomes = Outcomes()
    names = [f"test.{name}" for name in sys.argv[1:]]
    unittest.defaultTestLoader.loadTestsFromNames(names).run(outcomes)
    for name, outcome in sorted(outcomes.by_name.items()):
        print("=", name, outcome)
    totals = collections.Counter(outcomes.by_name.values())
    print("#", ", ".join(f"{count} {outcome}" for outcome, count in totals.items()))
    return not totals["passed"]


if __name__ == "__main__":
    sys.exit(main())
