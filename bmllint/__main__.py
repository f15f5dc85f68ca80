"""The process entry point: start-up settings, and exiting without a traceback."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def run() -> NoReturn:
    # BLAS threads take longer to start than they save on a check; --jobs uses the cores instead.
    if sys.argv[1:2] != ["eval"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the parent process
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    try:
        from bmllint.cli.main import main
        from bmllint.core import terminal
        from bmllint.core.errors import UsageError

        code = main(sys.argv[1:])
        with suppress(UsageError):
            terminal.write_stdout(())  # flushes what --help or a plugin printed, also into a closed pipe
    except KeyboardInterrupt:
        code = 130
    gc.freeze()  # skips the final garbage collection: 34 ms of a small model's 315 ms
    sys.exit(code)


if __name__ == "__main__":
    run()
