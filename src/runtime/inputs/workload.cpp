#include "opbench/workload.h"

namespace opbench {
namespace {

void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) tensors.push_back(value.toTensor());
  } else if (value.isList()) {
    for (const auto& item : value.toListRef()) collect_tensors(item, tensors);
  } else if (value.isTuple()) {
    for (const auto& item : value.toTupleRef().elements()) collect_tensors(item, tensors);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) collect_tensors(entry.value(), tensors);
  } else if (value.isPyObject()) {
    for (auto& tensor : value.toPyObjectHolder()->extractTensors()) tensors.push_back(std::move(tensor));
  }
}

}  // namespace

std::vector<at::Tensor> tensors_in(const Stack& values) {
  std::vector<at::Tensor> tensors;
  for (const auto& value : values) collect_tensors(value, tensors);
  return tensors;
}

}  // namespace opbench
