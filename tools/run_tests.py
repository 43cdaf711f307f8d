"""Runs the tests in an installed Blender.

blender --background --factory-startup --python tools/run_tests.py -- [pytest's arguments]
"""

import importlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    os.chdir(ROOT)
    fetched = ROOT / ".local" / f"pytest-{sys.implementation.cache_tag}"
    sys.path.append(str(fetched))
    if not importlib.util.find_spec("pytest"):
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--target", fetched, "pytest"], check=True
        )
        importlib.invalidate_caches()
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    sys.exit(importlib.import_module("pytest").main(arguments))
