"""The `csrl` program. Settings of the whole process belong here, and not in the library."""

import gc
import os
import sys


def run() -> None:
    # Importing and compiling make millions of objects that never become garbage.
    gc.set_threshold(200_000)
    # A thread that comes back from compiled code would wait 5 ms for its turn.
    sys.setswitchinterval(0.0002)
    # NumPy's idle threads would spin, and take the cores from the workers.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    from csrl.cli import main

    try:
        main(prog_name="csrl")
    finally:
        gc.freeze()  # spares the last collection


if __name__ == "__main__":
    run()
