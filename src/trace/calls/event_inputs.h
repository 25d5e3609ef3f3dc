#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/json.h"
#include "trace/calls/schema.h"
#include "trace/read/timeline.h"

namespace opbench::trace {

/// One input as a Kineto event records it.
struct EventInput {
  std::string
      type;  ///< A dtype's C++ name, "Scalar", "ScalarList" or "TensorList". Empty: None, or not kept.
  std::string value;  ///< Of a scalar or a list of them, as text.
  Json dims, strides;
};

std::vector<EventInput> event_inputs(const Timeline& timeline, const Span& span);

/// A number, a bool or a list of them, as C++ or a schema prints it. Null for anything else. A real that JSON
/// cannot hold stays text.
Json printed_value(std::string_view text);

/// Of an operator's schemas, the one that takes these inputs with the fewest conversions; the first of
/// several.
const std::string* best_overload(const std::vector<std::string>& schemas,
                                 const std::vector<EventInput>& inputs);

}  // namespace opbench::trace
