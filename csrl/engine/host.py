"""The engine's process: embed SWI-Prolog with pyswip, add the twins, and serve."""

import ctypes
import json
import os
import sys
from importlib import import_module
from types import ModuleType

from csrl.library import PROLOG
from csrl.orphans import exit_with_parent

NO_PROLOG = (
    "csrl needs SWI-Prolog 9 or later, and could not load it. Install it with "
    "`sudo apt-get install swi-prolog-nox`, `brew install swi-prolog` or "
    "`conda install -c conda-forge swi-prolog`, and put swipl on the PATH."
)


def main(parent: str, requests: str, replies: str, twins: str) -> None:
    exit_with_parent(int(parent))
    try:
        import pyswip
    except Exception:  # pyswip raises many kinds, according to what is missing
        refusal = json.dumps({"error": NO_PROLOG, "name": "", "known": []})
        os.write(int(replies), f"{refusal}\n".encode())
        os._exit(1)
    targets = register_twins(pyswip.core, twins) if twins else []
    server = json.dumps(str(PROLOG / "runtime/server.pl"), ensure_ascii=False)
    serve = f"csrl_server:serve('/dev/fd/{requests}', '/dev/fd/{replies}', [{', '.join(targets)}])"
    list(pyswip.Prolog.query(f"use_module({server}, []), {serve}"))
    os._exit(0)  # pyswip's clean-up at exit can stall or crash


def register_twins(core: ModuleType, domain: str) -> list[str]:
    """Put a domain's twins in the module csrl_twins, and name the predicates they stand for."""
    from csrl.native.foreign import link

    link(core._lib)
    targets = []
    for module, twin in import_module(f"csrl.native.{domain}").TWINS:
        name, arity = twin.__name__, len(twin.ctypes.argtypes)
        address = ctypes.c_void_p(twin.address)
        core._lib.PL_register_foreign_in_module(b"csrl_twins", name.encode(), arity, address, 0)
        targets.append(f"{module}:{name}/{arity}")
    return targets


if __name__ == "__main__":
    main(*sys.argv[1:])
