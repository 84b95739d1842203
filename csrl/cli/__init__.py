"""The command line: parse, call, print. Commands import what they need only when they run."""

import io
import logging
import os
import sys
from typing import Any

import click

from csrl.cli import inspecting, learning, measuring, planning, using
from csrl.common.errors import CsrlError

INTERRUPTED = 130


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        warnings = logging.StreamHandler()
        warnings.addFilter(logging.Filter("csrl"))  # Dask logs tracebacks of what csrl reports
        logging.basicConfig(format="Warning: %(message)s", handlers=[warnings])
        for stream in (sys.stdin, sys.stdout):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except CsrlError as error:
            raise click.ClickException(str(error)) from None
        except click.UsageError as error:
            error.ctx = None  # the one line that says what is wrong, without the usage
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            sys.stdout.flush()
            os._exit(INTERRUPTED)  # do not wait for threads; child processes exit too
        except BrokenPipeError:
            os._exit(0)  # whoever reads the output has all that they want
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="csrl")
def main() -> None:
    """Learn small, readable policies that know when an expensive test is worth its price.

    \b
    Example:
      csrl train rover -o model.json --cost 0.05
      csrl show model.json
      csrl evaluate model.json
    """


for command in (
    learning.train,
    learning.revise,
    measuring.evaluate,
    measuring.diagnose,
    measuring.check,
    measuring.run,
    inspecting.show,
    inspecting.explain,
    inspecting.query,
    inspecting.play,
    using.predict,
    using.ask,
    planning.plan,
):
    main.add_command(command)
