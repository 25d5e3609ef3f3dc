"""A stand-in for opbench-worker whose times are known. It logs each request to requests.log.

A call takes its first tensor's length in milliseconds, times $FACTOR. An operator named "by_0.5_3" takes 0.5
times that for a length of 1, and 3 times for any other. One named in $CRASH kills it. A call moves 1 MB.
With $SCATTER, two of its processes are slower by that share, the next two faster, and so on.

It goes by the clock $CLOCK unless asked for the host's, whose times are ten times as long. From its start
number $HOST_FROM on it can only use the host's, and from $REFUSE_FROM on it does not start. From
$DISTURBED_FROM on, its warm-up is slow. Each line of $WARN is a warning of every case. As a worker of the
first release, it makes no copies of itself.
"""

import json
import os
import socket
import sys

if "--copies" in sys.argv:
    sys.exit("unknown argument")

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
        who = {"side": os.environ.get("SIDE"), "pid": os.getpid(), "cores": sorted(os.sched_getaffinity(0))}
        log.write(json.dumps({**who, "kind": kind, **request}) + "\n")
        if kind == "hello":
            os.sched_setaffinity(0, request["setup"]["pin"] or who["cores"])
            reply = {"protocol": 2, "device": "cpu"}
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
                "sample_cost": 5 if reached("DISTURBED_FROM") else 1,
            }
        elif kind == "turn":
            length = case["config"]["input"]["args"][0]["shape"][0]
            factors = case["op_name"].split("_")[1:] if case["op_name"].startswith("by_") else [1]
            time = length * float(factors[0 if length == 1 else -1]) * float(os.environ.get("FACTOR", 1))
            time *= (1 + float(os.environ.get("SCATTER", 0))) ** (-1) ** (start // 2)
            times += [time * (10 if clock != os.environ.get("CLOCK", "host") else 1)] * request["samples"]
            reply = True
        elif kind == "measure":
            reply = {"forward": {"bytes": 1e6}, "backward": {"bytes": 2e6}}
        else:
            reply = {
                direction: {"metric": clock, "measure": {f"{clock}_time".removeprefix("host_"): times}},
                "warnings": os.environ.get("WARN", "").splitlines(),
            }
        print(json.dumps({"reply": reply}), file=channel, flush=True)
