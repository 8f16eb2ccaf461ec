#include "runtime/c/devices.h"
#include "runtime/c/eager/internal.h"
#include "runtime/cpu/cpu_device.h"

namespace runtime {
namespace {

// A custom device can have to wait for each answer, so it is asked for no more than is needed.
int RankOf(const TFE_TensorHandle* handle) {
  if (Required(handle, "handle").physical) return handle->physical->Wait().shape().size();
  const CustomValue& value = *handle->custom;
  const int rank = Checked(value.methods.num_dims, value.data.get());
  if (rank < 0 || rank > kMaxRank) throw Error(TF_INTERNAL, "a custom device gave a bad rank");
  return rank;
}

// The handle has that dimension.
int64_t DimOf(const TFE_TensorHandle& handle, int index) {
  if (handle.physical) return handle.physical->Wait().shape()[index];
  return Checked(handle.custom->methods.dim, handle.custom->data.get(), index);
}

// One of the device's callbacks, which take a status before the device's own data.
template <typename Copy, typename... Arguments>
TFE_TensorHandle CustomCopy(const CustomDevice& device, Copy copy, Arguments... arguments) {
  const Status status;
  std::unique_ptr<TFE_TensorHandle> result(copy(arguments..., status, device.info.get()));
  status.Check();
  return TakeFromCustomDevice(result.release());
}

TFE_TensorHandle CopyFromCustomDevice(TFE_TensorHandle handle, const std::string& target) {
  TFE_Context& context = *handle.custom->context;
  const std::optional<CustomDevice> source = context.FindCustomDevice(handle.backing_device);
  if (!source) throw Error(TF_FAILED_PRECONDITION, handle.backing_device + " has been deleted");
  const TFE_TensorHandle copy = CustomCopy(*source, source->callbacks.copy_tensor_from_device,
                                           &context, &handle, target.c_str());
  if (copy.backing_device != target) {
    throw Error(TF_INTERNAL, handle.backing_device + " did not copy its tensor to " + target);
  }
  return copy;
}

}  // namespace

TFE_TensorHandle HandleOn(const Device& device, TF_DataType dtype, Executor::Results results,
                          size_t index) {
  const auto value = std::make_shared<PhysicalValue>(PhysicalValue{device, results, index});
  return {dtype, device.name(), device.name(), value, nullptr};
}

TFE_TensorHandle CopyToDevice(TFE_TensorHandle handle, TFE_Context& context,
                              const std::string& device) {
  CheckBelongs(handle, context);
  if (const std::optional<CustomDevice> target = context.FindCustomDevice(device)) {
    return CustomCopy(*target, target->callbacks.copy_tensor_to_device, &context, &handle);
  }
  const Device& target = PlaceOn(device.empty() ? HostCpu().name() : device);
  if (handle.custom) return CopyFromCustomDevice(handle, target.name());
  if (&target != &HostCpu()) Computed(handle.dtype);  // throws for a type that stays on the CPU
  const auto copy = [value = handle.physical, &target] { return std::vector{value->On(target)}; };
  return HandleOn(target, handle.dtype, context.executor.Submit(copy), 0);
}

}  // namespace runtime

using namespace runtime;

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    const Tensor& value = Required(tensor, "tensor").value;
    return new TFE_TensorHandle(HandleOn(HostCpu(), value.dtype(), Executor::Ready({value}), 0));
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return handle ? handle->dtype : TF_DataType{};
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, -1, [&] { return RankOf(handle); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int dim_index, TF_Status* status) {
  return Guarded(status, -1, [&] {
    CheckIndex(dim_index, RankOf(handle), "dimension");
    return DimOf(*handle, dim_index);
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, -1, [&] {
    Shape shape(RankOf(handle));
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = DimOf(*handle, i);
    return ElementCount(shape);
  });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return Required(handle, "handle").device.c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr,
                 [&] { return Required(handle, "handle").backing_device.c_str(); });
}

void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    return Required(handle, "handle").physical ? handle->physical->Wait().data<void>()
                                               : handle->custom->data.get();
  });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return new TFE_TensorHandle(Required(handle, "handle")); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device_name, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    const TFE_TensorHandle copy =
        CopyToDevice(Required(handle, "handle"), Required(context, "context"),
                     RequiredText(device_name, "device_name"));
    context->Record({FindOp("Identity"), {}}, {*handle}, {copy});
    return new TFE_TensorHandle(copy);
  });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    const TFE_TensorHandle source = Required(handle, "handle").custom
                                        ? CopyFromCustomDevice(*handle, HostCpu().name())
                                        : *handle;
    return new TF_Tensor{source.physical->On(HostCpu())};
  });
}
