// The module tfci_runtime._c_api. It takes and gives plain buffers, so it needs no NumPy headers.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "runtime/cc/eager.h"

namespace runtime::cc {
namespace {

// Python has set its own exception.
struct PythonError {};

PyObject* error_type;

Owned<PyObject> Own(PyObject* object) {
  if (!object) throw PythonError();
  return {object, Py_DecRef};
}

template <typename Body>
PyObject* ForPython(Body body) {
  try {
    return body().release();
  } catch (const PythonError&) {
  } catch (const std::exception&) {
    const Status status;
    ReportException(status);
    if (PyObject* arguments = Py_BuildValue("si", TF_Message(status), TF_GetCode(status))) {
      PyErr_SetObject(error_type, arguments);
      Py_DECREF(arguments);
    }
  }
  return nullptr;
}

template <typename Items, typename Convert>
Owned<PyObject> ToTuple(const Items& items, Convert convert) {
  Owned<PyObject> tuple = Own(PyTuple_New(items.size()));
  for (size_t i = 0; i < items.size(); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Own(convert(items[i])).release());
  }
  return tuple;
}

const Context& TheContext() {
  static const Context* const context = new Context;
  return *context;
}

Handle FromBuffer(PyObject* object) {
  Py_buffer view;
  if (PyObject_GetBuffer(object, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
    throw PythonError();
  const Owned<Py_buffer> held(&view, PyBuffer_Release);
  const std::string format = view.format;
  if (format != "f" && format != "i") throw InvalidArgument("an input is not float32 or int32");
  const Dims dims(view.shape, view.shape + view.ndim);
  return Handle::Of(format == "f" ? TF_FLOAT : TF_INT32, dims, view.buf, view.len);
}

PyObject* ToTriple(const Handle& handle) {
  const Owned<TF_Tensor> tensor = handle.Resolve();
  const Owned<PyObject> dims = ToTuple(handle.dims(), PyLong_FromLongLong);
  const Owned<PyObject> bytes = Own(PyByteArray_FromStringAndSize(
      static_cast<char*>(TF_TensorData(tensor.get())), TF_TensorByteSize(tensor.get())));
  return Py_BuildValue("sOO", handle.dtype() == TF_FLOAT ? "f" : "i", dims.get(), bytes.get());
}

PyObject* Execute(PyObject*, PyObject* arguments) {
  return ForPython([&] {
    const char *name, *device;
    PyObject *inputs, *flags;
    if (!PyArg_ParseTuple(arguments, "ssO!O!", &name, &device, &PyTuple_Type, &inputs,
                          &PyTuple_Type, &flags)) {
      throw PythonError();
    }
    Op op({TheContext(), device}, name);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(inputs); ++i) {
      op.Input(FromBuffer(PyTuple_GET_ITEM(inputs, i)));
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(flags); ++i) {
      const char* flag = PyUnicode_AsUTF8(PyTuple_GET_ITEM(flags, i));
      if (!flag) throw PythonError();
      op.Attr(flag, true);
    }
    const int most_outputs = PyTuple_GET_SIZE(inputs);
    Owned<PyThreadState> without_lock(PyEval_SaveThread(), PyEval_RestoreThread);
    const std::vector<Handle> outputs = op.Run(most_outputs);
    without_lock.reset();
    return ToTuple(outputs, ToTriple);
  });
}

PyObject* Devices(PyObject*, PyObject*) {
  return ForPython([] {
    return ToTuple(TheContext().DeviceNames(),
                   [](const std::string& name) { return PyUnicode_FromString(name.c_str()); });
  });
}

PyMethodDef methods[] = {
    {"execute", Execute, METH_VARARGS,
     "execute(op, device, buffers, true_attributes) gives (format, shape, bytes) for each output."},
    {"devices", Devices, METH_NOARGS, "The devices' names."},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_c_api", nullptr, -1, methods, {}, {}, {}, {}};

}  // namespace
}  // namespace runtime::cc

PyMODINIT_FUNC PyInit__c_api() {
  using namespace runtime::cc;
  return ForPython([] {
    Owned<PyObject> module = Own(PyModule_Create(&definition));
    error_type = Own(PyErr_NewException("_c_api.StatusError", nullptr, nullptr)).release();
    if (PyObject_SetAttrString(module.get(), "StatusError", error_type) != 0 ||
        PyModule_AddStringConstant(module.get(), "version", TF_Version()) != 0 ||
        PyModule_AddIntConstant(module.get(), "has_tpu_support", HAS_TPU_SUPPORT) != 0) {
      throw PythonError();
    }
    return module;
  });
}
