"""Edits a Kineto trace, given as its parsed JSON."""

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

Trace = dict[str, Any]
Event = dict[str, Any]

MODULE_PREFIX = "nn.Module: "

# How far the sizes of two steps' inputs may differ, in a mean over their calls that is weighted by time. A
# decode step's cache has grown by one token since the step before, and passes. Another batch size does not.
_MOST_SIZE_DIFFERENCE = 0.05


def module_events(trace: Trace) -> dict[Any, list[Event]]:
    """By thread, in the order in which they started."""
    frames = (event for event in trace["traceEvents"] if event.get("cat") == "python_function")
    return _by_thread(event for event in frames if event["name"].startswith(MODULE_PREFIX))


def with_times_of(timed: Trace, full: Trace) -> Trace | None:
    """`timed`, given the ids and the modules of `full`. None unless the two recorded the same calls.

    The ids are what links an event to a node of the execution trace that was recorded with `full`.
    """
    full_calls, timed_calls = _calls(full), _calls(timed)
    if _names(full_calls) != _names(timed_calls):
        return None
    pairs = [
        pair for thread, calls in full_calls.items() for pair in zip(calls, timed_calls[thread], strict=True)
    ]
    weighed = [(_size_difference(a, b), max(a["dur"], b["dur"])) for a, b in pairs if _input_sizes(a)]
    if sum(part * time for part, time in weighed) > _MOST_SIZE_DIFFERENCE * sum(time for _, time in weighed):
        return None
    for recorded, event in pairs:
        event["args"]["Record function id"] = recorded["args"].get("Record function id", 0)
    for thread, modules in module_events(full).items():
        if thread not in full_calls:
            continue
        moved = _time_map(full_calls[thread], timed_calls[thread])
        for module in modules:
            start, end = moved(module["ts"]), moved(module["ts"] + module["dur"])
            timed["traceEvents"].append({**module, "ts": start, "dur": round(end - start, 3)})
    return timed


def _by_thread(events: Iterable[Event]) -> dict[Any, list[Event]]:
    threads = defaultdict(list)
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        threads[event["tid"]].append(event)
    return dict(threads)


def _calls(trace: Trace) -> dict[Any, list[Event]]:
    return _by_thread(
        event for event in trace["traceEvents"] if event.get("cat") in ("cpu_op", "user_annotation")
    )


def _names(calls: dict[Any, list[Event]]) -> dict[Any, list[str]]:
    return {thread: [event["name"] for event in events] for thread, events in calls.items()}


def _input_sizes(event: Event) -> list[int]:
    def elements(dims: list[Any]) -> int:
        return math.prod(dims) if dims and isinstance(dims[0], int) else sum(map(elements, dims))

    return [elements(dims) for dims in event["args"].get("Input Dims", [])]


def _size_difference(a: Event, b: Event) -> float:
    sizes = zip(_input_sizes(a), _input_sizes(b), strict=False)
    return max((abs(x - y) / max(x, y) for x, y in sizes if x or y), default=0.0)


def _time_map(source: list[Event], target: list[Event]) -> Callable[[float], float]:
    """Takes each call's start and end to those of its twin, and the times between them in proportion."""
    before, after = (
        sorted(time for call in calls for time in (call["ts"], call["ts"] + call["dur"]))
        for calls in (source, target)
    )

    def moved(time: float) -> float:
        i = bisect.bisect_right(before, time)
        if i in (0, len(before)):
            return float(after[max(i - 1, 0)])
        part = (time - before[i - 1]) / (before[i] - before[i - 1])
        return float(round(after[i - 1] + part * (after[i] - after[i - 1]), 3))

    return moved
