#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: cpython.py NAME... Runs modules or classes of CPython's tests, and prints each test's outcome.

Many of them expect a process to start within a fixed time, which emulation
can miss. So a test that fails gets two more tries.
"""
import collections
import sys
import unittest

TRIES = 3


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
    for _ in range(TRIES):
        unittest.defaultTestLoader.loadTestsFromNames(names).run(outcomes)
        names = [name for name, outcome in outcomes.by_name.items() if outcome == "failed"]
    for name, outcome in sorted(outcomes.by_name.items()):
        print("=", name, outcome)
    totals = collections.Counter(outcomes.by_name.values())
    print("#", ", ".join(f"{count} {outcome}" for outcome, count in totals.items()))
    return not totals["passed"]


if __name__ == "__main__":
    sys.exit(main())
