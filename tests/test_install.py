"""csrl runs wherever it can be installed."""

import shutil
import tomllib

from conftest import DOMAINS, ROOT


def test_compiled_code_runs_with_nowhere_to_cache_it(cli, write, tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    site, left_out = tmp_path / "site", shutil.ignore_patterns("__pycache__")
    for folder in ("csrl", "prolog", "experiments"):
        home = site / "csrl" / ("" if folder == "csrl" else folder)
        shutil.copytree(ROOT / folder, home, ignore=left_out)
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    nowhere = str(write("nowhere", ""))
    env = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    done = cli("query", "connect4", "445566", env={**env, "PYTHONPATH": str(site)})
    assert "forcedWin(1)" in done.stdout
    train = ["train", DOMAINS / "coin.pl", "--learner", "direct", "--episodes", 500, "-o", "m.json"]
    assert "100.0% won" in cli(*train, env={**env, "PYTHONPATH": str(site)}).stderr


def test_the_oldest_msgspec_allowed_can_sort_what_it_encodes():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (oldest,) = [need.partition(">=")[2] for need in needs if need.startswith("msgspec")]
    assert tuple(map(int, oldest.split("."))) >= (0, 18, 6)
