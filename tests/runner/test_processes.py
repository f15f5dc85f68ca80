import os
import signal
import subprocess
import sys

import pytest

from bmllint.runner.process_pool import choose_worker_count, map_in_processes

PROGRAM = """
import os, sys, time
from bmllint.runner import process_pool as processes

def wait(item):
    os.write(1, b"working\\n")
    time.sleep(60)

if __name__ == "__main__":
    processes._FORKS = sys.argv[1] == "fork"
    list(processes.map_in_processes(wait, range(3), 3))
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_results_keep_their_order(workers):
    assert list(map_in_processes(abs, range(-100, 0), workers)) == list(range(100, 0, -1))


def test_workers_start_only_for_large_workloads(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 4)
    assert choose_worker_count([5_000] * 10) == 1
    assert choose_worker_count([500_000_000, 5_000]) == 1
    assert choose_worker_count([5_000] * 10_000) == 4
    assert choose_worker_count([5_000] * 3, requested=8) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_workers_exit_with_the_main_process(tmp_path, method, signal_name):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", method]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as main:
        for _ in range(3):
            assert b"working" in main.stdout.readline()
        main.send_signal(signal.Signals[signal_name])
        main.communicate(timeout=20)  # the pipe ends when the last worker does
    assert main.returncode == -signal.Signals[signal_name]
