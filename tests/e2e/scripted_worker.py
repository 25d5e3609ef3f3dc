"""A stand-in for opbench-worker whose times are known. It logs each request to requests.log.

A call takes its first tensor's length in milliseconds, times $FACTOR. An operator named in $CRASH kills it.
"""

import json
import os
import socket

channel = socket.socket(fileno=3).makefile("rw")
with open("requests.log", "a", buffering=1) as log:
    for line in channel:
        kind, request = json.loads(line).values()
        log.write(
            json.dumps({"side": os.environ.get("SIDE"), "pid": os.getpid(), "kind": kind, **request}) + "\n"
        )
        if kind == "hello":
            reply = {"protocol": 2}
        elif kind == "resolve":
            reply = []
        elif kind == "stage":
            case, direction, times = request["subject"], request["pass"], []
            if case["op_name"] == os.environ.get("CRASH"):
                os._exit(3)
            reply = {
                "has_pass": request["pass"] == "forward" or case["op_name"] != os.environ.get("FLAT", "flat"),
                "sample_cost": 1,
            }
        elif kind == "turn":
            time = case["config"]["input"]["args"][0]["shape"][0] * float(os.environ.get("FACTOR", 1))
            times += [time] * request["samples"]
            reply = True
        else:
            reply = {direction: {"measure": {"time": times}}}
        print(json.dumps({"reply": reply}), file=channel, flush=True)
