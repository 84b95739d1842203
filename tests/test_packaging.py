import os
import shutil
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "results")
    shutil.copytree(ROOT, source, ignore=left_out)
    homes = {"csrl": "csrl", "prolog": "csrl/prolog", "experiments": "csrl/experiments"}
    expected = {
        f"{home}/{path.relative_to(source / folder)}"
        for folder, home in homes.items()
        for path in (source / folder).rglob("*.*")
    }
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source]
    subprocess.run(pip, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())
        wheel.extractall(site)
    program = (
        "import csrl; d = csrl.Domain('rover'); print(d.path, csrl.train(d, 'tg', episodes=9).cost)"
    )
    command, env = [sys.executable, "-c", program], {**os.environ, "PYTHONPATH": str(site)}
    out = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    assert out.split() == [str(site / "csrl/prolog/domains/rover.pl"), "0.02"]
