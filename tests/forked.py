"""The child's side of the `cli` fixture."""

import os
import sys

from csrl.cli import main


def run_command(arguments, folder, variables, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, (path, mode) in enumerate(zip(streams, ("rb", "wb", "wb"), strict=True)):
        with path.open(mode) as stream:
            os.dup2(stream.fileno(), descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8")
    main(arguments, prog_name="csrl")
