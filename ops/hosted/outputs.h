#pragma once

#include <c10/util/python_stub.h>

#include <string>
#include <vector>

#include "opbench/workload.h"

// A call of Python code leaves what it returned on the stack as one opaque value, so that taking it apart is
// not timed. `tensors_in` finds its tensors, in any nesting. The last two functions take any stack.
namespace opbench::hosted {

/// Takes over the reference that a call returned. Throws PythonError if that is null.
c10::IValue returned_value(PyObject* result);

/// With each Python result replaced by its tensors, and its numbers as tensors of no dimension.
Stack unpacked(const Stack& results);

/// The types of what is neither a plain tensor, a parameter, a container nor a constant. A tensor subclass or
/// a generator may do its work only when it is read.
std::vector<std::string> odd_outputs(const Stack& results);

}  // namespace opbench::hosted
