#include "ops/replay/tensor_store.h"

#include <ATen/EmptyTensor.h>

#include <utility>

namespace opbench::replay {
namespace {

/// Another tensor on the same memory. It bypasses the dispatcher, so that it takes next to no time, does not
/// show in traces, and is no view to autograd (detach_ refuses those).
at::Tensor on_memory_of(const at::Tensor& owner, c10::ScalarType dtype, c10::IntArrayRef shape,
                        c10::IntArrayRef stride, std::int64_t offset) {
  at::Tensor view =
      at::detail::make_tensor<c10::TensorImpl>(c10::TensorImpl::VIEW, c10::Storage(owner.storage()),
                                               owner.key_set(), c10::scalarTypeToTypeMeta(dtype));
  view.unsafeGetTensorImpl()->set_sizes_and_strides(shape, stride, offset);
  return view;
}

/// A call such as unsqueeze_ may change the twin, and leaves the original as it was.
at::Tensor twin_of(const at::Tensor& tensor) {
  return on_memory_of(tensor, tensor.scalar_type(), tensor.sizes(), tensor.strides(),
                      tensor.storage_offset());
}

}  // namespace

void MemoryLedger::update(const at::Tensor& place) {
  const c10::StorageImpl* now =
      place.defined() && place.has_storage() ? place.storage().unsafeGetStorageImpl() : nullptr;
  if (const c10::StorageImpl* before = std::exchange(held_[&place], now);
      before != nullptr && --storages_[before].holders == 0) {
    bytes_ -= storages_[before].bytes;
    storages_.erase(before);
  }
  if (now == nullptr) return;
  Storage& storage = storages_[now];
  ++storage.holders;
  // An out= call may have resized it.
  const auto size = static_cast<std::int64_t>(now->nbytes());
  bytes_ += size - std::exchange(storage.bytes, size);
}

TensorStore::TensorStore(std::vector<protocol::ReplayTensor> tensors, std::vector<NeededValues> fills,
                         inputs::TensorMaker maker)
    : recorded_(std::move(tensors)),
      fills_(std::move(fills)),
      maker_(std::move(maker)),
      live_(recorded_.size()),
      made_up_(recorded_.size()) {
  const auto& known = c10::getStringToDtypeMap();
  for (const protocol::ReplayTensor& tensor : recorded_) {
    const auto dtype = known.find(tensor.dtype);
    dtypes_.push_back(dtype == known.end() ? std::nullopt : std::optional(dtype->second));
  }
}

const at::Tensor& TensorStore::fetch(protocol::Slot slot) {
  if (!live_[slot].defined() && owner(slot) != slot) hold(live_[slot], view_of_owner(slot));
  if (!live_[slot].defined()) hold(live_[slot], make_up(slot));
  return live_[slot];
}

void TensorStore::put(protocol::Slot slot, at::Tensor tensor) {
  if (!tensor.is_nested() && tensor.sizes().equals(recorded_[slot].shape) &&
      tensor.scalar_type() == dtypes_[slot])
    hold(live_[slot], std::move(tensor));
}

at::Tensor TensorStore::view_of_owner(protocol::Slot slot) {
  const protocol::ReplayTensor &view = recorded_[slot], &whole = recorded_[view.owner];
  const at::Tensor& memory = fetch(view.owner);
  if (!memory.has_storage() || memory.is_quantized() || !dtypes_[slot]) return {};
  // This device may lay the owner out in another way than the recorded one did.
  if (memory.sizes().equals(view.shape) && view.stride == whole.stride && view.offset == whole.offset &&
      memory.scalar_type() == dtypes_[slot]) {
    return twin_of(memory);
  }
  if (at::detail::computeStorageNbytes(view.shape, view.stride, c10::elementSize(*dtypes_[slot]),
                                       view.offset) > memory.storage().nbytes())
    return {};
  return on_memory_of(memory, *dtypes_[slot], view.shape, view.stride, view.offset);
}

at::Tensor TensorStore::make_up(protocol::Slot slot) {
  if (!made_up_[slot].defined()) hold(made_up_[slot], generate(slot));
  return twin_of(made_up_[slot]);
}

at::Tensor TensorStore::generate(protocol::Slot slot) {
  const protocol::ReplayTensor& tensor = recorded_[slot];
  spec::Tensor wanted{.dtype = tensor.dtype,
                      .shape = tensor.shape,
                      .storage_offset = tensor.offset,
                      .on_cpu = tensor.on_cpu,
                      .fill = fills_[slot].fill,
                      .heavy_diagonal = fills_[slot].heavy_diagonal};
  if (tensor.stride != std::vector<std::int64_t>{1}) wanted.stride = tensor.stride;
  maker_.made = slot;  // The values then depend on the slot alone.
  return maker_(wanted);
}

void TensorStore::refill(protocol::Slot slot) {
  hold(made_up_[slot], {});
  hold(made_up_[slot], generate(slot));
}

void TensorStore::hold(at::Tensor& place, at::Tensor tensor) {
  place = std::move(tensor);
  if (ledger_) ledger_->update(place);
}

std::int64_t TensorStore::held_bytes() {
  if (!ledger_) {
    ledger_.emplace();
    for (const auto* places : {&live_, &made_up_}) {
      for (const at::Tensor& place : *places) ledger_->update(place);
    }
  }
  return ledger_->bytes();
}

}  // namespace opbench::replay
