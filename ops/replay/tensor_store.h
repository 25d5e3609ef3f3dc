#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <unordered_map>
#include <vector>

#include "ops/replay/bound_call.h"
#include "protocol/replay.h"
#include "runtime/inputs/tensor.h"

namespace opbench::replay {

/// Adds up the storages that some places hold, each once, at a constant cost for each change.
class MemoryLedger {
 public:
  /// Takes note of what the place holds now.
  void update(const at::Tensor& place);
  std::int64_t bytes() const { return bytes_; }

 private:
  struct Storage {
    std::int64_t holders = 0, bytes = 0;
  };
  std::unordered_map<const at::Tensor*, const c10::StorageImpl*> held_;
  std::unordered_map<const c10::StorageImpl*, Storage> storages_;
  std::int64_t bytes_ = 0;
};

/// The tensors of a running plan.
class TensorStore {
 public:
  TensorStore(std::vector<protocol::ReplayTensor> tensors, std::vector<NeededValues> fills,
              inputs::TensorMaker maker);

  /// What a call last returned for the slot. Failing that, a view of its owner, or a made-up tensor.
  const at::Tensor& fetch(protocol::Slot slot);
  /// Drops a tensor that does not have the recorded shape and dtype, as when they depend on the data.
  void put(protocol::Slot slot, at::Tensor tensor);
  void release(protocol::Slot slot) { hold(live_[slot], {}); }

  protocol::Slot owner(protocol::Slot slot) const { return recorded_[slot].owner; }
  /// By slot, and undefined where none was needed. They are kept, so that making them is never timed.
  const std::vector<at::Tensor>& made_up() const { return made_up_; }
  /// Makes a made-up tensor anew, with the same values.
  void refill(protocol::Slot slot);
  /// The first call starts a count that every later change updates, which a timed replay should not pay for.
  std::int64_t held_bytes();

 private:
  void hold(at::Tensor& place, at::Tensor tensor);
  at::Tensor view_of_owner(protocol::Slot slot);
  at::Tensor make_up(protocol::Slot slot);
  at::Tensor generate(protocol::Slot slot);

  std::vector<protocol::ReplayTensor> recorded_;
  std::vector<NeededValues> fills_;
  inputs::TensorMaker maker_;
  std::vector<std::optional<c10::ScalarType>> dtypes_;
  std::vector<at::Tensor> live_, made_up_;
  std::optional<MemoryLedger> ledger_;
};

}  // namespace opbench::replay
