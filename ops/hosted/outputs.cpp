#include "ops/hosted/outputs.h"

#include <ATen/core/jit_type.h>

#include "ops/hosted/object.h"

namespace opbench::hosted {
namespace {

class Result final : public c10::ivalue::PyObjectHolder {
 public:
  explicit Result(PyObject* result) : result_(Object::returned(result)) {}

  PyObject* getPyObject() override { return result_.get(); }
  std::vector<at::Tensor> extractTensors() override { return bridge().call("tensors_in", result_).tensors(); }
  c10::InferredType tryToInferType() override { return {toStr()}; }
  c10::IValue toIValue(const c10::TypePtr&, std::optional<std::int32_t>) override { return extractTensors(); }
  std::string toStr() override { return "what Python returned"; }

 private:
  Object result_;
};

}  // namespace

c10::IValue returned_value(PyObject* result) {
  return c10::intrusive_ptr<c10::ivalue::PyObjectHolder>(c10::make_intrusive<Result>(result));
}

Stack unpacked(const Stack& results) {
  Stack plain;
  for (const c10::IValue& value : results) {
    if (!value.isPyObject()) {
      plain.push_back(value);
      continue;
    }
    for (at::Tensor& tensor : bridge().call("values_in", Object::borrow(value.toPyObject())).tensors())
      plain.emplace_back(std::move(tensor));
  }
  return plain;
}

std::vector<std::string> odd_outputs(const Stack& results) {
  std::vector<std::string> types;
  for (const c10::IValue& value : results) {
    if (!value.isPyObject()) continue;
    for (std::string& type : bridge().call("odd_types_in", Object::borrow(value.toPyObject())).texts())
      types.push_back(std::move(type));
  }
  return types;
}

}  // namespace opbench::hosted
