#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opbench/workload.h"
#include "ops/catalog/catalog.h"
#include "protocol/replay.h"

namespace opbench::replay {

/// What a tensor must hold for an operator to accept it.
struct NeededValues {
  spec::Fill fill;
  bool heavy_diagonal = false;
};

/// A place in a call's arguments that takes a tensor of the plan.
struct Feed {
  protocol::Slot slot = 0;
  std::size_t argument = 0;
  std::optional<std::size_t> item;      ///< Its place in a list.
  std::optional<c10::ScalarType> cast;  ///< What to convert it to on the way in.
  bool written = false, requires_grad = false;
  NeededValues valid;
};

struct BoundCall {
  std::string op;  ///< With no overload.
  std::optional<c10::OperatorHandle> handle;
  Stack arguments;  ///< With an undefined tensor at each feed.
  std::vector<Feed> feeds;
  std::vector<protocol::Slot> outputs;
  std::string skip;
};

/// Finds the operator, matches the arguments by name and fills in defaults. A call that does not fit is
/// skipped.
BoundCall bind(const protocol::ReplayCall& call, const std::vector<protocol::ReplayTensor>& tensors,
               c10::Device device);

}  // namespace opbench::replay
