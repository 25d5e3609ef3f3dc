"""Result files with known times, written without running anything."""

import json


def header(hostname="here", device_name="Test CPU", **options):
    return {
        "run_options": {"exec_mode": "discrete", "cache": "cold", "device": "cpu", "threads": 1, **options},
        "sys_info": {"hostname": hostname, "device_name": device_name, "libtorch_version": "2.14.1"},
        "start_time": "2026-01-02T03:04:05",
        "format_version": 1,
    }


def param_header():
    return {
        "run_options": {"device": "cpu", "op_exec_mode": "OpExecutionMode.DISCRETE", "cuda_l2_cache": False},
        "sys_info": {"hostname": "here", "pytorch_version": "2.14.1"},
        "start_time": "2026-01-02T03:04:05",
    }


def around(time):
    """21 samples whose median is `time`, within 0.2% of it."""
    return [time * (1 + step / 5000) for step in sorted(range(-10, 11), key=lambda step: step * 8 % 21)]


def param_row(op_name, size, forward=None, backward=None):
    times = {"forward": forward, "backward": backward}
    tensor = {"type": "tensor", "dtype": "float", "shape": [size]}
    return {
        "op_name": op_name,
        "id": f"0|0|{size}",
        "metric": {name: {"measure.time": around(time) if time else []} for name, time in times.items()},
        "config": {"build": None, "input": {"args": [tensor]}},
    }


def row(op_name, size, forward=None, backward=None, **fields):
    key = f"{op_name}-{size}"
    return param_row(op_name, size, forward, backward) | {"key": key, "axes": {"N": size}} | fields


def gpu_row(op_name, size, metric, count=None, **times):
    """`times` are by clock, and the run went by `metric`."""
    line = row(op_name, size, times.pop("host", None), stats={"forward": {"metric": metric}}, count=count)
    line["metric"]["forward"] |= {f"measure.{clock}_time": around(time) for clock, time in times.items()}
    return line


def save(opbench, name, *lines):
    (opbench.folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return name
