#include "ops/hosted/object.h"

#include "text/error.h"
#include "text/strings.h"

namespace opbench::hosted {
namespace {

/// Never released, since the interpreter is gone by the time that statics are destroyed.
const Object* bridge_module = nullptr;

Object raised_exception() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Object exception = Object::borrow(value);
  for (PyObject* fetched : {type, value, traceback}) Py_DecRef(fetched);
  return exception;
}

}  // namespace

Object::Object(const std::string& text)
    : Object(returned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"))) {}

Object::Object(const std::vector<at::Tensor>& tensors) {
  std::vector<Object> capsules;
  capsules.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors)
    capsules.push_back(returned(PyCapsule_New(tensor.unsafeGetTensorImpl(), nullptr, nullptr)));
  *this = bridge().call("wrap_tensors", tuple(std::move(capsules)));
}

Object Object::returned(PyObject* object) {
  if (object == nullptr) throw PythonError();
  Object owner;
  owner.object_ = object;
  return owner;
}

Object Object::borrow(PyObject* object) {
  if (object == nullptr) return {};
  Py_IncRef(object);
  return returned(object);
}

Object Object::tuple(std::vector<Object> items) {
  Object tuple = returned(PyTuple_New(std::ssize(items)));
  for (ssize_t i = 0; i < std::ssize(items); ++i) PyTuple_SetItem(tuple.get(), i, items[i].release());
  return tuple;
}

std::string Object::text() const {
  ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(object_, &size);
  if (bytes == nullptr) throw PythonError();
  return {bytes, static_cast<std::size_t>(size)};
}

std::vector<std::string> Object::texts() const {
  std::vector<std::string> texts(PyTuple_Size(object_));
  for (ssize_t i = 0; i < std::ssize(texts); ++i) texts[i] = borrow(PyTuple_GetItem(object_, i)).text();
  return texts;
}

std::vector<at::Tensor> Object::tensors() const {
  using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  const Object addresses = bridge().call("addresses", *this);
  std::vector<at::Tensor> tensors(PyTuple_Size(addresses.get()));
  for (ssize_t i = 0; i < std::ssize(tensors); ++i) {
    auto* const address =
        static_cast<c10::TensorImpl*>(PyLong_AsVoidPtr(PyTuple_GetItem(addresses.get(), i)));
    tensors[i] = at::Tensor(Pointer::reclaim_copy(address));
  }
  return tensors;
}

PythonError::PythonError() : PythonError(raised_exception()) {}

PythonError::PythonError(Object exception)
    : runtime_error(bridge().call("describe_error", exception).text()), exception_(std::move(exception)) {}

std::string PythonError::summary() const { return text::first_line(what()); }

void PythonError::restore() const {
  PyErr_SetObject(exception_.attribute("__class__").get(), exception_.get());
}

std::optional<PythonError> take_raised_error() {
  if (!is_hosted() || PyErr_Occurred() == nullptr) return std::nullopt;
  return PythonError();
}

bool is_hosted() { return bridge_module != nullptr; }

const Object& bridge() {
  if (!is_hosted())
    throw InputError("this needs Python, and the worker has none. Give --python PATH in place of --worker.");
  return *bridge_module;
}

PyObject* for_python(const std::function<Object()>& body) noexcept {
  try {
    return body().release();
  } catch (const PythonError& error) {
    error.restore();
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const c10::Error& error) {
    if (PyErr_Occurred() == nullptr) PyErr_SetString(PyExc_RuntimeError, error.what_without_backtrace());
  } catch (const std::exception& error) {
    if (PyErr_Occurred() == nullptr) PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// Python calls this first.
extern "C" void opbench_set_bridge(PyObject* module) { bridge_module = new Object(Object::borrow(module)); }

}  // namespace opbench::hosted
