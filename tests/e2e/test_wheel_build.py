"""Which PyTorch a wheel is built against, given the environment in which pip or uv runs CMake."""

import shutil
import subprocess
import venv

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("by_uv", "activated", "chosen"), [(True, True, "active"), (True, False, ".venv"), (False, True, None)]
)
def test_the_pytorch_of_the_users_environment_is_found(tmp_path, by_uv, activated, chosen):
    for name in ["isolated", "active", ".venv"]:
        venv.create(tmp_path / name, symlinks=True)
        [packages] = (tmp_path / name).glob("lib/python*.*[0-9][0-9]/site-packages")
        if name != "isolated":
            (packages / "torch").mkdir()
    path = ["isolated", "active"] if activated else ["isolated"]
    env = {"PATH": ":".join(f"{tmp_path}/{name}/bin" for name in path), "PWD": str(tmp_path)}
    env |= {"UV": "uv", "VIRTUAL_ENV": f"{tmp_path}/isolated"} if by_uv else {}
    command = [f"-DPython_EXECUTABLE={tmp_path}/isolated/bin/python", "-P", ROOT / "cmake/Wheel.cmake"]
    done = subprocess.run([shutil.which("cmake"), *command], env=env, capture_output=True, text=True)
    assert f"against {tmp_path}/{chosen}/" in done.stdout if chosen else "Install torch first" in done.stderr
