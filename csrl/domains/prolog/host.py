"""The engine's process: embed SWI-Prolog with pyswip, add the twins, and serve."""

import ctypes
import json
import os
import signal
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from csrl.common.orphans import exit_with_parent
from csrl.domains.library import PROLOG

NO_PROLOG = (
    "csrl needs SWI-Prolog 9 or later, and could not load it. Install it with "
    "`sudo apt-get install swi-prolog-nox`, `brew install swi-prolog` or "
    "`conda install -c conda-forge swi-prolog`, and put swipl on the PATH."
)


def main(parent: str, requests: str, replies: str, twins: str) -> None:
    exit_with_parent(int(parent))
    try:
        core = start_prolog()
    except Exception:  # pyswip raises many kinds, according to what is missing
        refusal = json.dumps({"error": NO_PROLOG, "name": "", "known": []})
        os.write(int(replies), f"{refusal}\n".encode())
        os._exit(1)
    targets = register_twins(core, twins) if twins else []
    server = json.dumps(str(PROLOG / "runtime/server.pl"), ensure_ascii=False)
    serve = f"csrl_server:serve('/dev/fd/{requests}', '/dev/fd/{replies}', [{', '.join(targets)}])"
    run(core, f"use_module({server}, []), {serve}")
    os._exit(0)  # pyswip's clean-up at exit can stall or crash


def start_prolog() -> ModuleType:
    """Start Prolog without the user's init.pl, and give pyswip's binding of its C interface."""
    spec = find_spec("pyswip")
    assert spec
    # Running the package's own __init__ would start Prolog first, and load init.pl.
    sys.modules["pyswip"] = module_from_spec(spec)
    core = import_module("pyswip.core")
    home = [f"--home={core.SWI_HOME_DIR}"] if core.SWI_HOME_DIR else []
    # Signals stay on, so that the time limit can wake a call that is blocked.
    # While Prolog has that signal switched off, one that is on its way must not kill it.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    arguments = ["./", "-q", "-f", "none", *home]
    if not core.PL_initialise(len(arguments), arguments):
        raise RuntimeError("SWI-Prolog did not start")
    return core


def run(core: ModuleType, goal: str) -> None:
    term, text = core.PL_new_term_ref(), goal.encode()
    size = ctypes.c_size_t(len(text))
    core._lib.PL_put_term_from_chars(ctypes.c_size_t(term), core.REP_UTF8, size, text)
    core.PL_call(term, None)


def register_twins(core: ModuleType, domain: str) -> list[str]:
    """Put a domain's twins in the module csrl_twins, and name the predicates they stand for."""
    from csrl.domains.prolog.twins.foreign import link

    link(core._lib)
    targets = []
    for module, twin in import_module(f"csrl.domains.prolog.twins.{domain}").TWINS:
        name, arity = twin.__name__, len(twin.ctypes.argtypes)
        address = ctypes.c_void_p(twin.address)
        core._lib.PL_register_foreign_in_module(b"csrl_twins", name.encode(), arity, address, 0)
        targets.append(f"{module}:{name}/{arity}")
    return targets


if __name__ == "__main__":
    main(*sys.argv[1:])
