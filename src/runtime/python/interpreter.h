#pragma once

// The Python interpreter that hosts this worker, if one does.
//
// opbench neither links Python nor includes its headers. It declares the few functions that it calls, all of
// which keep their signatures from one release of Python to the next, as weak symbols. In a Python process
// they bind to the interpreter's, and in any other they are null. So one libopbench.so serves both.
//
// A hosted worker holds the interpreter's lock (the GIL) as Python code does: always, but while it waits.
// Taking the lock for each call would add a tenth to the time of a small one.
#pragma GCC visibility push(default)
extern "C" {
struct _ts;  // NOLINT(bugprone-reserved-identifier): Python's name for a thread's state.
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] int PyGILState_Check();
[[gnu::weak]] _ts* PyEval_SaveThread();
[[gnu::weak]] void PyEval_RestoreThread(_ts*);
}
#pragma GCC visibility pop

namespace opbench::python {

/// Whether this thread holds the lock of an interpreter. Always false in a native worker.
inline bool holds_lock() {
  return Py_IsInitialized != nullptr && Py_IsInitialized() != 0 && PyGILState_Check() != 0;
}

/// Lets Python's other threads run while it lives. It does nothing in a native worker.
class Unlocked {
 public:
  Unlocked() : state_(holds_lock() ? PyEval_SaveThread() : nullptr) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (state_ != nullptr) PyEval_RestoreThread(state_);
  }

 private:
  _ts* state_;
};

}  // namespace opbench::python
