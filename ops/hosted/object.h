#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "ops/hosted/python_api.h"

// The C++ side of the bridge to Python. Its other side is python/opbench/_host, which does all that is not
// timed. Everything here needs the interpreter's lock, which a hosted worker's thread holds.
namespace opbench::hosted {

/// A reference to a Python object. Whatever fails in Python throws PythonError.
class Object {
 public:
  Object() = default;
  Object(const Object& other) : Object(borrow(other.object_)) {}
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() {
    if (object_ != nullptr) Py_DecRef(object_);
  }

  explicit Object(const std::string& text);
  /// A tuple of the tensors themselves, not of copies.
  explicit Object(const std::vector<at::Tensor>& tensors);
  /// Takes over what a function of the C API returned. Null means that it raised.
  static Object returned(PyObject* object);
  static Object borrow(PyObject* object);

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

  Object attribute(const char* name) const { return returned(PyObject_GetAttrString(object_, name)); }
  /// Calls the method or, in a module, the function of this name.
  template <typename... Arguments>
  Object call(const char* name, const Arguments&... arguments) const {
    return returned(PyObject_Call(attribute(name).get(), tuple({Object(arguments)...}).get(), nullptr));
  }

  bool is_true() const { return PyObject_IsTrue(object_) == 1; }
  std::string text() const;
  /// Of a tuple.
  std::vector<std::string> texts() const;
  std::vector<at::Tensor> tensors() const;

 private:
  static Object tuple(std::vector<Object> items);

  PyObject* object_ = nullptr;
};

/// Takes the exception that Python has raised. Its text is the exception's own line, and then the traceback.
class PythonError : public std::runtime_error {
 public:
  PythonError();
  /// The first line.
  std::string summary() const;
  /// Raises it in Python again.
  void restore() const;

 private:
  explicit PythonError(Object exception);
  Object exception_;
};

/// The autograd engine leaves a Python exception raised, and throws one of its own that has no traceback.
/// This takes the raised one, if there is any. It may be called in a native worker.
std::optional<PythonError> take_raised_error();

/// Whether Python hosts this process.
bool is_hosted();
/// The module python/opbench/_host/bridge.py. Throws InputError in a native worker.
const Object& bridge();

/// For a function that Python calls: what `body` gives, or null with its exception raised in Python.
PyObject* for_python(const std::function<Object()>& body) noexcept;

}  // namespace opbench::hosted
