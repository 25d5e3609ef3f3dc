"""Gives a trace's module events the paths that `named_modules` gives.

Kineto names a module by its class and a number, as in `Linear_210`, but its events also hold each module's
address. That finds the object with no hook, which would change what `torch.compile` and attention's fast
path do.
"""

import gc
from collections import Counter
from functools import cache

from torch import nn
from torch.profiler import profile

from opbench._kineto import MODULE_PREFIX, Event, Trace, module_events


def add_module_paths(trace: Trace, profiler: profile) -> None:
    """Sets the argument "Module path" of each event whose module still exists."""
    live = {
        id(each): each
        for each in gc.get_objects()
        if issubclass(type(each), nn.Module) and "_modules" in vars(each)
    }

    @cache
    def paths_in(owner: int) -> dict[int, str]:
        return {id(module): path for path, module in live[owner].named_modules()}

    called = {
        name: address
        for name, address in _addresses(profiler).items()
        if address in live and name.startswith(MODULE_PREFIX + type(live[address]).__name__)
    }
    wanted = set(called.values())
    # The model is the smallest module that holds the most of those that ran. Its parts need no prefix.
    owners = sorted(live, key=lambda owner: (-len(paths_in(owner).keys() & wanted), len(paths_in(owner))))
    names: dict[int, str] = {}
    classes: Counter[str] = Counter()
    for owner in owners:
        unnamed = (paths_in(owner).keys() & wanted) - names.keys()
        if not unnamed:
            continue
        kind = type(live[owner]).__name__
        own_name = f"{kind}_{classes[kind]}" if classes[kind] else kind
        classes[kind] += 1
        for address in unnamed:
            names[address] = (
                _joined(own_name if owner != owners[0] else "", paths_in(owner)[address]) or own_name
            )

    for events in module_events(trace).values():
        callers: list[Event] = []
        for event in (event for event in events if event["name"] in called):
            while callers and callers[-1]["ts"] + callers[-1]["dur"] <= event["ts"]:
                callers.pop()
            address = called[event["name"]]
            path = names[address]
            # A module that several parents share has a path through each.
            if (
                callers
                and (caller := called[callers[-1]["name"]]) != owners[0]
                and paths_in(caller).get(address)
            ):
                path = _joined(callers[-1]["args"]["Module path"], paths_in(caller)[address])
            event["args"]["Module path"] = path
            callers.append(event)


def _joined(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def _addresses(profiler: profile) -> dict[str, int]:
    """By the name of a module's events."""
    assert profiler.profiler is not None and profiler.profiler.kineto_results is not None
    addresses = {}
    events = list(profiler.profiler.kineto_results.experimental_event_tree())
    while events:
        event = events.pop()
        events += event.children
        if event.name.startswith(MODULE_PREFIX) and (module := getattr(event.extra_fields, "module", None)):
            addresses[event.name] = module.self_ptr
    return addresses
