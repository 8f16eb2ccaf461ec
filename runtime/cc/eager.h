// C++ over the public eager API: objects delete themselves, and a bad status is thrown as an Error.
// runtime/ops/wrappers.h adds a function for each op.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "runtime/c/eager/c_api_experimental.h"
#include "runtime/core/arguments.h"
#include "runtime/core/status.h"

namespace runtime::cc {

using Dims = std::vector<int64_t>;
using Bool = uint8_t;  // since a vector of bool packs its bits

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
inline constexpr TF_DataType kTypeOf = std::is_same_v<T, float>     ? TF_FLOAT
                                       : std::is_same_v<T, double>  ? TF_DOUBLE
                                       : std::is_same_v<T, int32_t> ? TF_INT32
                                       : std::is_same_v<T, int64_t> ? TF_INT64
                                       : std::is_same_v<T, Bool>    ? TF_BOOL
                                                                    : TF_DataType{};

class Context {
 public:
  explicit Context(bool is_async = false,
                   TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT) {
    const Owned<TFE_ContextOptions> options(TFE_NewContextOptions(), TFE_DeleteContextOptions);
    TFE_ContextOptionsSetAsync(options.get(), is_async);
    TFE_ContextOptionsSetDevicePlacementPolicy(options.get(), policy);
    context_.reset(Checked(TFE_NewContext, options.get()));
  }

  operator TFE_Context*() const { return context_.get(); }

  std::vector<std::string> DeviceNames() const {
    const Owned<TF_DeviceList> list(Checked(TFE_ContextListDevices, context_.get()),
                                    TF_DeleteDeviceList);
    std::vector<std::string> names;
    for (int i = 0; i < TF_DeviceListCount(list.get()); ++i) {
      names.push_back(Checked(TF_DeviceListName, list.get(), i));
    }
    return names;
  }

 private:
  Owned<TFE_Context> context_{nullptr, TFE_DeleteContext};
};

// Where ops run. An empty device leaves the choice to the runtime.
struct Scope {
  TFE_Context* context;
  std::string device;
};

class Handle {
 public:
  // Takes it over.
  explicit Handle(TFE_TensorHandle* handle) : handle_(handle, TFE_DeleteTensorHandle) {}

  static Handle Sharing(TFE_TensorHandle* handle) {
    return Handle(Checked(TFE_TensorHandleCopySharingTensor, handle));
  }

  // A copy of the bytes, on the CPU.
  static Handle Of(TF_DataType dtype, const Dims& dims, const void* data, size_t size) {
    const Owned<TF_Tensor> tensor(TF_AllocateTensor(dtype, dims.data(), dims.size(), size),
                                  TF_DeleteTensor);
    if (!tensor || TF_TensorByteSize(tensor.get()) != size) {
      throw InvalidArgument("cannot make a tensor of that type and shape from the values");
    }
    if (size > 0) std::memcpy(TF_TensorData(tensor.get()), data, size);
    return Handle(Checked(TFE_NewTensorHandle, tensor.get()));
  }

  template <typename T>
  static Handle Of(const Dims& dims, const std::vector<T>& values) {
    return Of(kTypeOf<T>, dims, values.data(), values.size() * sizeof(T));
  }

  TFE_TensorHandle* get() const { return handle_.get(); }

  // A handle that the caller has to delete.
  TFE_TensorHandle* Share() const { return Checked(TFE_TensorHandleCopySharingTensor, get()); }

  TF_DataType dtype() const { return TFE_TensorHandleDataType(get()); }
  std::string device() const { return Checked(TFE_TensorHandleDeviceName, get()); }
  int64_t size() const { return Checked(TFE_TensorHandleNumElements, get()); }

  Dims dims() const {
    Dims dims(Checked(TFE_TensorHandleNumDims, get()));
    for (size_t i = 0; i < dims.size(); ++i) dims[i] = Checked(TFE_TensorHandleDim, get(), i);
    return dims;
  }

  Handle To(const Scope& scope) const {
    return Handle(
        Checked(TFE_TensorHandleCopyToDevice, get(), scope.context, scope.device.c_str()));
  }

  Owned<TF_Tensor> Resolve() const {
    return {Checked(TFE_TensorHandleResolve, get()), TF_DeleteTensor};
  }

  template <typename T>
  std::vector<T> values() const {
    if (dtype() != kTypeOf<T>) throw InvalidArgument("the tensor has another type");
    const Owned<TF_Tensor> tensor = Resolve();
    const T* first = static_cast<const T*>(TF_TensorData(tensor.get()));
    return std::vector<T>(first, first + TF_TensorElementCount(tensor.get()));
  }

 private:
  std::shared_ptr<TFE_TensorHandle> handle_;
};

class Op {
 public:
  Op(const Scope& scope, const char* name)
      : op_(Checked(TFE_NewOp, scope.context, name), TFE_DeleteOp) {
    Checked(TFE_OpSetDevice, get(), scope.device.c_str());
  }

  TFE_Op* get() const { return op_.get(); }

  Op& Input(const Handle& input) {
    Checked(TFE_OpAddInput, get(), input.get());
    return *this;
  }

  Op& Input(const std::vector<Handle>& inputs) {
    std::vector<TFE_TensorHandle*> list;
    for (const Handle& input : inputs) list.push_back(input.get());
    Checked(TFE_OpAddInputList, get(), list.data(), list.size());
    return *this;
  }

  Op& Attr(const char* name, bool value) {
    TFE_OpSetAttrBool(get(), name, value);
    return *this;
  }

  Op& Attr(const char* name, int64_t value) {
    TFE_OpSetAttrInt(get(), name, value);
    return *this;
  }

  Op& Attr(const char* name, TF_DataType value) {
    TFE_OpSetAttrType(get(), name, value);
    return *this;
  }

  Op& Attr(const char* name, const std::string& value) {
    TFE_OpSetAttrString(get(), name, value.data(), value.size());
    return *this;
  }

  std::vector<Handle> Run(int room) {
    std::vector<TFE_TensorHandle*> outputs(room < 0 ? 0 : room);
    Checked(TFE_Execute, get(), outputs.data(), &room);
    return std::vector<Handle>(outputs.begin(), outputs.begin() + room);
  }

 private:
  Owned<TFE_Op> op_;
};

}  // namespace runtime::cc
