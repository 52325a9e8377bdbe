"""Runs mutmut, but calls tests that need no fixture directly: starting pytest costs more than they do."""

import pytest
from mutmut.__main__ import cli
from mutmut.runners.harness import PytestRunner

CALLS = {}
"""By node id, each test that takes only its parameters, with those."""

run_with_pytest = PytestRunner.run_tests
run_clean_tests = PytestRunner.run_clean_tests


class Collector:
    def pytest_collection_finish(self, session):
        for item in session.items:
            parameters = item.callspec.params if hasattr(item, "callspec") else {}
            if set(item.fixturenames) == set(parameters):
                CALLS[item.nodeid] = item.function, parameters


def collect_and_run_clean(runner, *, tests):
    """Each direct call must pass with no mutant, or its failure would count as a kill."""
    execute = runner.execute_pytest
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "execute_pytest", lambda arguments: execute(arguments, plugins=[Collector()]))
        status = run_clean_tests(runner, tests=tests)
    return status or int(not all(map(passes, CALLS)))


def passes(test):
    function, parameters = CALLS[test]
    try:
        function(**parameters)
    except (Exception, pytest.fail.Exception):
        return False
    return True


def run_tests(runner, *, mutant_name, tests):
    if not all(passes(test) for test in tests if test in CALLS):
        return pytest.ExitCode.TESTS_FAILED
    others = [test for test in tests if test not in CALLS]
    if tests and not others:
        return pytest.ExitCode.OK
    return run_with_pytest(runner, mutant_name=mutant_name, tests=others)


if __name__ == "__main__":
    PytestRunner.run_clean_tests, PytestRunner.run_tests = collect_and_run_clean, run_tests
    cli()
