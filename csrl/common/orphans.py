"""No helper process outlives the one that started it, even after kill -9."""

import os
import signal
import threading
import time


def exit_with_parent(parent: int, with_group: bool = False) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        if with_group:
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
