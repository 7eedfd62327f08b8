import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_wheel_trains_evaluates_and_exports_outside_the_checkout_with_no_compiler(tmp_path, tiny, brief):
    uv = shutil.which("uv") or os.environ["UV"]
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    # -S leaves out the editable install; only the dependencies come from this environment.
    environment = {
        "PATH": "",
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")]),
    }
    commands = [["train", *tiny], ["eval", *brief], ["export", "--out=policy.onnx"]]
    script = f"import surefoot.cli.main as m; print(m.__file__); assert not any(map(m.main, {commands}))"
    done = subprocess.run(
        [sys.executable, "-S", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path)) and (tmp_path / "policy.onnx").exists()
    demos = [*tmp_path.glob("site/surefoot/play/demos/*.safetensors")]
    assert len(demos) == 2 and all(demo.stat().st_size < 2e6 for demo in demos)
