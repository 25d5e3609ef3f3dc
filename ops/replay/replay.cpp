#include "ops/replay/replay.h"

#include <c10/core/GradMode.h>
#include <c10/util/strides.h>

#include <fstream>
#include <set>

#include "ops/replay/fills.h"
#include "ops/replay/tensor_store.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::replay {
namespace {

using protocol::Slot;

protocol::ReplayPlan read_plan(const std::string& file) {
  std::ifstream in(file);
  if (!in) throw InputError("cannot read the replay plan " + file);
  auto plan = Json::parse(in).get<protocol::ReplayPlan>();
  bool sound = true;
  for (const protocol::ReplayTensor& tensor : plan.tensors) {
    sound &= tensor.owner < plan.tensors.size() && plan.tensors[tensor.owner].owner == tensor.owner &&
             tensor.shape.size() == tensor.stride.size();
  }
  for (const protocol::ReplayCall& call : plan.calls) {
    for (const Slot slot : call.outputs) sound &= slot < plan.tensors.size();
  }
  if (!sound) throw InputError("the replay plan " + file + " is damaged");
  return plan;
}

/// For each call, the tensors that no later call reads or writes. An owner lasts as long as its views.
std::vector<std::vector<Slot>> last_uses(const protocol::ReplayPlan& plan,
                                         const std::vector<BoundCall>& calls) {
  std::vector<std::size_t> last(plan.tensors.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    for (const Feed& feed : calls[i].feeds) last[feed.slot] = last[plan.tensors[feed.slot].owner] = i;
    for (const Slot slot : calls[i].outputs) last[slot] = i;
  }
  for (const protocol::ReplayCall& call : plan.calls) {
    if (!call.cached) continue;
    for (const Slot slot : call.outputs) last[slot] = calls.size() - 1;
  }
  std::vector<std::vector<Slot>> uses(calls.size());
  for (Slot slot = 0; slot < last.size(); ++slot) uses.at(last[slot]).push_back(slot);
  return uses;
}

/// Where an operator needs exact values, such as a mask with so many trues or a positive definite matrix,
/// what earlier calls make of random data would not do. Such an argument gets a tensor of its own.
void set_apart_exact_inputs(std::vector<protocol::ReplayTensor>& tensors, std::vector<BoundCall>& calls) {
  for (BoundCall& call : calls) {
    for (Feed& feed : call.feeds) {
      const bool exact =
          feed.valid.heavy_diagonal || std::holds_alternative<spec::fill::Values>(feed.valid.fill);
      if (feed.written || !exact) continue;
      protocol::ReplayTensor own = tensors[feed.slot];
      const auto stride = c10::contiguous_strides(own.shape);
      own.stride.assign(stride.begin(), stride.end());
      own.offset = 0;
      own.owner = feed.slot = tensors.size();
      tensors.push_back(std::move(own));
    }
  }
}

std::string first_line(const std::exception& error) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
  const std::string line =
      text::split(from_torch != nullptr ? from_torch->what_without_backtrace() : error.what(), '\n').front();
  return line.substr(
      0, line.find(" This could be because"));  // Of a missing kernel, and some 400 characters long.
}

bool is_out_of_memory(const std::exception& error) {
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         first_line(error).find("DefaultCPUAllocator") != std::string::npos;
}

}  // namespace

struct Replay::Parts {
  std::vector<BoundCall> calls;
  std::vector<std::vector<Slot>> last_uses;
  TensorStore tensors;

  Stack arguments_of(const BoundCall& call) {
    Stack stack = call.arguments;
    const Feed* previous = nullptr;
    for (const Feed& feed : call.feeds) {
      at::Tensor tensor = feed.cast ? tensors.fetch(feed.slot).to(*feed.cast) : tensors.fetch(feed.slot);
      if (feed.requires_grad) tensor = tensor.detach().requires_grad_();
      c10::IValue& argument = stack[feed.argument];
      if (!feed.item) {
        argument = std::move(tensor);
      } else {
        // A copied stack shares its lists, and the original must not keep tensors alive.
        if (previous == nullptr || previous->argument != feed.argument) argument = argument.toList().copy();
        argument.toList().set(*feed.item, std::move(tensor));
      }
      previous = &feed;
    }
    return stack;
  }

  void invoke(const BoundCall& call, Stack& stack) {
    call.handle->callBoxed(stack);
    std::vector<at::Tensor> outputs = tensors_in(stack);
    for (std::size_t i = 0; i < std::min(outputs.size(), call.outputs.size()); ++i)
      tensors.put(call.outputs[i], std::move(outputs[i]));
  }

  /// The made-up tensors that calls write to.
  std::set<Slot> overwritten() const {
    std::set<Slot> slots;
    for (const BoundCall& call : calls) {
      for (const Feed& feed : call.feeds) {
        if (feed.written) slots.insert({feed.slot, tensors.owner(feed.slot)});
      }
    }
    std::erase_if(slots, [this](Slot slot) { return !tensors.made_up()[slot].defined(); });
    return slots;
  }

  void rehearse(BoundCall& call) {
    Stack stack = arguments_of(call);
    try {
      invoke(call, stack);
    } catch (const std::exception& error) {
      if (is_out_of_memory(error)) throw;  // Going on without the call would time a smaller model.
      call.skip = "it failed: " + first_line(error);
    }
  }
};

Replay::Replay(const std::string& plan_file, c10::Device device, std::uint64_t seed) {
  protocol::ReplayPlan plan = read_plan(plan_file);
  std::vector<BoundCall> calls;
  calls.reserve(plan.calls.size());
  for (const protocol::ReplayCall& call : plan.calls)
    calls.push_back(replay::bind(call, plan.tensors, device));
  set_apart_exact_inputs(plan.tensors, calls);
  TensorStore tensors(plan.tensors, choose_fills(plan.tensors, calls), {device, seed});
  auto uses = last_uses(plan, calls);
  parts_ = std::make_unique<Parts>(Parts{std::move(calls), std::move(uses), std::move(tensors)});

  const c10::AutoGradMode no_graph(false);
  for (std::size_t i = 0; i < size(); ++i) {
    if (skip(i).empty()) parts_->rehearse(parts_->calls[i]);
    release(i);
  }
  reset();
}

Replay::~Replay() = default;

std::size_t Replay::size() const { return parts_->calls.size(); }

const std::string& Replay::skip(std::size_t call) const { return parts_->calls[call].skip; }

void Replay::run() {
  for (std::size_t i = 0; i < size(); ++i) {
    call(i);
    release(i);
  }
}

void Replay::call(std::size_t index) {
  const BoundCall& call = parts_->calls[index];
  if (!call.skip.empty()) return;
  Stack stack = parts_->arguments_of(call);
  parts_->invoke(call, stack);
}

void Replay::release(std::size_t index) {
  for (const Slot slot : parts_->last_uses[index]) parts_->tensors.release(slot);
}

std::vector<at::Tensor> Replay::state() const {
  std::vector<at::Tensor> tensors = parts_->tensors.made_up();
  std::erase_if(tensors, [](const at::Tensor& tensor) { return !tensor.defined(); });
  return tensors;
}

std::vector<at::Tensor> Replay::mutated() const {
  std::vector<at::Tensor> tensors;
  for (const Slot slot : parts_->overwritten()) tensors.push_back(parts_->tensors.made_up()[slot]);
  return tensors;
}

void Replay::reset() {
  for (const Slot slot : parts_->overwritten()) parts_->tensors.refill(slot);
}

std::int64_t Replay::held_bytes() { return parts_->tensors.held_bytes(); }

}  // namespace opbench::replay
