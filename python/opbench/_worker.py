"""opbench-worker, hosted in Python: `PYTHON _worker.py LIBRARY_DIR ARGUMENT...`.

It may run under any interpreter, so the folder that opbench is installed in must stay off sys.path: it could
hold another PyTorch. The host package is therefore loaded by its file, under a name of its own.
"""

import importlib
import importlib.util
import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]
    spec = importlib.util.spec_from_file_location("_opbench_host", os.path.join(here, "_host", "__init__.py"))
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.exit(importlib.import_module("_opbench_host.worker").main(sys.argv[1], sys.argv[2:]))
