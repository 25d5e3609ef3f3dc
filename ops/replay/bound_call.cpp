#include "ops/replay/bound_call.h"

#include "ops/bind/stack.h"
#include "ops/bound_case.h"
#include "runtime/inputs/dtype.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::replay {
namespace {

void add_feed(const spec::Argument& argument, Feed feed, const std::vector<protocol::ReplayTensor>& tensors,
              BoundCall& call) {
  const auto* tensor = ops::as<spec::Tensor>(argument);
  if (tensor == nullptr) return;
  feed.slot = std::stoul(argument.name);
  if (tensor->dtype != tensors.at(feed.slot).dtype) feed.cast = inputs::dtype_named(tensor->dtype);
  feed.requires_grad = tensor->requires_grad.value_or(false);
  feed.valid = {tensor->fill, tensor->heavy_diagonal};
  call.feeds.push_back(std::move(feed));
}

}  // namespace

BoundCall bind(const protocol::ReplayCall& call, const std::vector<protocol::ReplayTensor>& tensors,
               c10::Device device) {
  BoundCall bound{.op = call.op_name, .outputs = call.outputs, .skip = call.skip};
  if (bound.skip.empty() && ops::overloads_of(call.op_name).empty()) {
    bound.skip = "this worker has no such operator; --load adds its library";
  }
  if (!bound.skip.empty()) return bound;
  ops::BoundCase plan;
  try {
    plan =
        ops::bind_case({.op_name = call.op_name, .config = call.config}, {.device = device, .no_grad = true});
  } catch (const InputError& error) {
    bound.skip = text::split(error.what(), '\n').front();
    return bound;
  }
  for (std::size_t i = 0; i < plan.input.items.size(); ++i) {
    spec::Argument& argument = plan.input.items[i].second;
    const bool written = plan.signature().parameters.at(i).written;
    if (auto* named = ops::as<spec::Device>(argument);
        named != nullptr && named->name != "cpu" && named->name != "meta") {
      named->name = device.str();
    }
    add_feed(argument, {.argument = i, .written = written}, tensors, bound);
    const auto* list = ops::as<spec::List>(argument);
    for (std::size_t item = 0; list != nullptr && item < list->items.size(); ++item) {
      add_feed(list->items[item], {.argument = i, .item = item, .written = written}, tensors, bound);
    }
  }
  bound.handle = plan.overload->handle;
  bound.arguments =
      ops::StackMaker{[](const spec::Tensor&) { return at::Tensor(); }}(plan.signature(), plan.input).values;
  return bound;
}

}  // namespace opbench::replay
