"""Compiles a native workload, which Dynamo cannot read, from the operators that it reaches.

make_fx records them before the dispatcher decomposes any, with the workload's own inputs and weights as the
graph's arguments. So a compiled `torch.nn.Linear` computes what the native one does, from the same values.
"""

from dataclasses import dataclass
from typing import Any

import torch

from . import compiling, library
from .call import Call
from .case import read_case

_UNSEEN_WORK = "it does work outside PyTorch's operators, which torch.compile cannot see"


@dataclass
class _Traced:
    graph: Any  # A torch.fx.GraphModule.
    obstacle: str
    outputs: list[torch.Tensor] | None  # What the native call gave, until the graph has given the same.


def _gives_number(node: Any) -> bool:
    """As `item` and `equal` do."""
    returns = node.target._schema.returns if hasattr(node.target, "_schema") else ()
    return bool(returns) and not any("Tensor" in str(each.type) for each in returns)


class NativeTracing:
    """The C++ side takes it through the steps, and restores the tensors after each."""

    def __init__(self, description: str, tensors: tuple[torch.Tensor, ...]) -> None:
        self.case = read_case(description)
        self.tensors = tensors
        self.log = compiling.log_for(self.case)
        self.key = (self.case.seed, self.case.no_grad)

    @property
    def _traced(self) -> _Traced:
        traced: _Traced = self.log.native_graphs[self.key]
        return traced

    def needs(self, step: str) -> bool:
        return self.key not in self.log.native_graphs if step == "trace" else self._traced.outputs is not None

    def trace(self) -> None:
        from torch.fx.experimental.proxy_tensor import make_fx

        outputs: list[torch.Tensor] = []

        def call_native(*_: torch.Tensor) -> tuple[torch.Tensor, ...]:
            outputs.extend(library.loaded().opbench_call_native())
            return tuple(outputs)

        graph = make_fx(call_native, pre_dispatch=True, _error_on_data_dependent_ops=False)(*self.tensors)
        nodes = list(graph.graph.nodes)
        if any(map(_gives_number, nodes)):
            obstacle = "it reads a number from a tensor, which a traced graph would hold as a constant"
        elif not any(node.op == "call_function" for node in nodes) or any(
            node.op == "get_attr" for node in nodes[-1].all_input_nodes
        ):
            obstacle = _UNSEEN_WORK
        else:
            obstacle = ""
        kept = None if obstacle else [output.detach().clone() for output in outputs]
        self.log.native_graphs[self.key] = _Traced(graph, obstacle, kept)

    def verify(self) -> None:
        """A loop over a tensor's memory is in no graph, which would then be timed doing less."""
        expected, self._traced.outputs = self._traced.outputs, None
        try:
            torch.testing.assert_close(list(self._traced.graph(*self.tensors)), expected, equal_nan=True)
        except AssertionError:
            self._traced.obstacle = _UNSEEN_WORK

    def obstacle(self) -> str:
        return self._traced.obstacle

    def compiled(self) -> Call:
        assert self.case.compile is not None
        return Call(self.log, compiling.compiled(self._traced.graph.forward, self.case.compile), self.tensors)
