"""A stand-in for opbench-worker whose times are known. It logs each request to requests.log.

A call takes its first tensor's length in milliseconds, times $FACTOR. An operator named in $CRASH kills it.
It goes by the clock $CLOCK unless asked for the host's, whose times are ten times as long. From its start
number $HOST_FROM on it can only use the host's, and from $REFUSE_FROM on it does not start. Each line of
$WARN is a warning of every case.
"""

import json
import os
import socket
import sys

with open(f"starts_{os.environ.get('SIDE')}.log", "a") as starts:
    starts.write("+")
    start = starts.tell()


def reached(name):
    return start >= int(os.environ.get(name, start + 1))


if reached("REFUSE_FROM"):
    sys.exit("out of licences")

channel = socket.socket(fileno=3).makefile("rw")
with open("requests.log", "a", buffering=1) as log:
    for line in channel:
        kind, request = json.loads(line).values()
        log.write(
            json.dumps({"side": os.environ.get("SIDE"), "pid": os.getpid(), "kind": kind, **request}) + "\n"
        )
        if kind == "hello":
            reply = {
                "protocol": 2,
                "device_facts": {"compute_mode": os.environ.get("COMPUTE_MODE", "default")},
            }
        elif kind == "resolve":
            reply = []
        elif kind == "stage":
            case, direction, times = request["subject"], request["pass"], []
            if case["op_name"] == os.environ.get("CRASH"):
                os._exit(3)
            by_host = request["settings"]["metric"] == "host" or reached("HOST_FROM")
            clock = "host" if by_host else os.environ.get("CLOCK", "host")
            reply = {
                "metric": clock,
                "has_pass": request["pass"] == "forward" or case["op_name"] != os.environ.get("FLAT", "flat"),
                "sample_cost": 1,
            }
        elif kind == "turn":
            time = case["config"]["input"]["args"][0]["shape"][0] * float(os.environ.get("FACTOR", 1))
            times += [time * (10 if clock != os.environ.get("CLOCK", "host") else 1)] * request["samples"]
            reply = True
        else:
            reply = {
                direction: {"metric": clock, "measure": {f"{clock}_time".removeprefix("host_"): times}},
                "warnings": os.environ.get("WARN", "").splitlines(),
            }
        print(json.dumps({"reply": reply}), file=channel, flush=True)
