"""Gives each test a scratch folder, and with --tap reports to `make check`."""

import pytest

pytest.register_assert_rewrite("gpu_programs")


def pytest_addoption(parser):
    parser.addoption("--tap", action="store_true", help="report in the Test Anything Protocol")


def pytest_configure(config):
    if config.getoption("tap"):
        config.pluginmanager.register(TapReporter())


class TapReporter:
    def __init__(self):
        self.cases = 0

    def pytest_runtest_logreport(self, report):
        if report.passed and report.when != "call":
            return
        self.cases += 1
        name = report.head_line.replace("#", "")
        directive = f" # SKIP {report.longrepr[2]}" if report.skipped else ""
        print(f"\n{'not ok' if report.failed else 'ok'} {self.cases} - {name}{directive}")

    def pytest_unconfigure(self):
        print(f"1..{self.cases}")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
