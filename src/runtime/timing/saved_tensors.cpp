#include "runtime/timing/saved_tensors.h"

#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <unordered_map>

#include "opbench/workload.h"

namespace opbench::timing {
namespace {

/// An observer's callback is a plain function, so it finds its list here.
thread_local std::unordered_map<c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> watched_outputs;

void note_outputs(const at::RecordFunction& call, at::ObserverContext*) {
  for (const auto& output : tensors_in(call.outputs())) {
    if (output.has_storage() && output.is_cpu())
      watched_outputs.emplace(output.storage().unsafeGetStorageImpl(), output.storage().getWeakStorageImpl());
  }
}

}  // namespace

void SavedTensors::watch(const std::function<void()>& forward) {
  made_.clear();
  const auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback(nullptr, note_outputs)
                                                     .needsOutputs(true)
                                                     .scopes({at::RecordScope::FUNCTION}));
  const auto stop_watching = c10::make_scope_exit([&] {
    at::removeCallback(handle);
    for (auto& [address, storage] : watched_outputs)
      if (!storage.expired()) made_.push_back(std::move(storage));
    watched_outputs.clear();
  });
  forward();
}

std::vector<at::Tensor> SavedTensors::alive() const {
  std::vector<at::Tensor> tensors;
  for (const auto& made : made_)
    if (auto storage = made.lock())
      tensors.push_back(at::empty({0}, c10::kByte).set_(c10::Storage(std::move(storage))));
  return tensors;
}

}  // namespace opbench::timing
