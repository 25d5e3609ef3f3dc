"""The main function of a hosted worker."""

import ctypes
import faulthandler
import gc
import io
import os
import signal
import sys
import warnings


def main(library_dir: str, arguments: list[str]) -> int:
    # A worker that a newer compiler built brings that compiler's runtime, which must load before torch's.
    if os.path.exists(runtime := os.path.join(library_dir, "libstdc++.so.6")):
        ctypes.CDLL(runtime)

    # `pip install torch` brings no NumPy. The worker needs none, and each one would repeat torch's complaint.
    warnings.filterwarnings("ignore", "Failed to initialize NumPy", UserWarning)

    # What `import torch` makes lasts as long as the process, and a collection that walks it takes 50 ms.
    gc.disable()
    from . import bridge, library

    gc.freeze()
    gc.enable()

    # Signals act as in a native worker, and a crash leaves the last words that explain it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    faulthandler.enable(all_threads=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    argv = [b"opbench-worker", *map(os.fsencode, arguments)]
    # A file that parses its own command line must not find the worker's.
    del sys.argv[1:]
    run = library.load(library_dir, bridge).opbench_run_worker
    return int(run(len(argv), (ctypes.c_char_p * len(argv))(*argv)))
