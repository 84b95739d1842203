"""The command line: parse, call, print. Commands import what they need only when they run."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from csrl.cli import inspecting, learning, measuring, planning, using
from csrl.common.errors import CsrlError

INTERRUPTED = 130


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """--problems takes all the files and folders that follow it, as p*.pddl gives."""
        spelt: list[str] = []
        has_argument = len(args) > 1 and not args[1].startswith("-")
        for word in args:
            if spelt[-2:-1] == ["--problems"]:
                # After a folder, a .pddl file may be the DOMAIN that has not been given yet.
                is_file = word.endswith(".pddl") and (has_argument or spelt[-1].endswith(".pddl"))
                spelt += ["--problems"] * (is_file or Path(word).is_dir())
            spelt.append(word)
        return super().parse_args(ctx, spelt)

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
            os._exit(INTERRUPTED)  # without waiting for threads; helper processes follow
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
