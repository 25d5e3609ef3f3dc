#pragma once

#include <c10/util/python_stub.h>
#include <sys/types.h>

// The part of Python's stable C API that opbench uses. runtime/python/interpreter.h says why it is weak.
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] void Py_IncRef(PyObject*);
[[gnu::weak]] void Py_DecRef(PyObject*);
[[gnu::weak]] PyObject* PyObject_Call(PyObject* function, PyObject* args, PyObject* kwargs);
[[gnu::weak]] PyObject* PyObject_GetAttrString(PyObject*, const char* name);
[[gnu::weak]] int PyObject_IsTrue(PyObject*);
[[gnu::weak]] PyObject* PyTuple_New(ssize_t size);
[[gnu::weak]] ssize_t PyTuple_Size(PyObject*);
[[gnu::weak]] PyObject* PyTuple_GetItem(PyObject*, ssize_t index);
[[gnu::weak]] int PyTuple_SetItem(PyObject*, ssize_t index, PyObject* stolen);
[[gnu::weak]] void* PyLong_AsVoidPtr(PyObject*);
[[gnu::weak]] PyObject* PyCapsule_New(void* pointer, const char* name, void (*destructor)(PyObject*));
[[gnu::weak]] PyObject* PyUnicode_DecodeUTF8(const char*, ssize_t size, const char* errors);
[[gnu::weak]] const char* PyUnicode_AsUTF8AndSize(PyObject*, ssize_t* size);
[[gnu::weak]] int PyErr_CheckSignals();
[[gnu::weak]] PyObject* PyErr_Occurred();
[[gnu::weak]] void PyErr_Clear();
[[gnu::weak]] void PyErr_Fetch(PyObject** type, PyObject** value, PyObject** traceback);
[[gnu::weak]] void PyErr_NormalizeException(PyObject** type, PyObject** value, PyObject** traceback);
[[gnu::weak]] int PyException_SetTraceback(PyObject* exception, PyObject* traceback);
[[gnu::weak]] void PyErr_SetObject(PyObject* type, PyObject* value);
[[gnu::weak]] void PyErr_SetString(PyObject* type, const char* message);
[[gnu::weak]] extern PyObject* PyExc_ValueError;
[[gnu::weak]] extern PyObject* PyExc_RuntimeError;
}
#pragma GCC visibility pop
