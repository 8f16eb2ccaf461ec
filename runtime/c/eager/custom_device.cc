#include "runtime/c/devices.h"
#include "runtime/c/eager/internal.h"
#include "runtime/core/device_name.h"

namespace runtime {
namespace {

// Another version has another layout, so nothing else of such a struct can be read.
void CheckVersion(int version) {
  if (version != TFE_CUSTOM_DEVICE_VERSION) {
    throw InvalidArgument("the struct's version is " + std::to_string(version) + ", not " +
                          std::to_string(TFE_CUSTOM_DEVICE_VERSION));
  }
}

std::shared_ptr<void> Owning(void* data, void (*deleter)(void*)) {
  if (!deleter) throw InvalidArgument("the callback that deletes the data is null");
  return {data, deleter};
}

}  // namespace

TFE_TensorHandle TakeFromCustomDevice(TFE_TensorHandle* handle) {
  if (!handle) throw Error(TF_INTERNAL, "a custom device gave neither a handle nor an error");
  return *std::unique_ptr<TFE_TensorHandle>(handle);
}

void CheckBelongs(const TFE_TensorHandle& handle, const TFE_Context& context) {
  if (handle.custom && handle.custom->context.get() != &context) {
    throw InvalidArgument("a handle is on " + handle.device + " of another context");
  }
}

std::optional<CustomDevice> CustomDeviceFor(const TFE_Op& op) {
  for (const TFE_TensorHandle& input : op.inputs) CheckBelongs(input, *op.context);
  if (!op.device.empty()) return op.context->FindCustomDevice(op.device);
  std::string name;
  for (const TFE_TensorHandle& input : op.inputs) {
    if (!input.custom) continue;
    if (!name.empty() && name != input.device) {
      throw InvalidArgument(op.name + " has inputs on " + name + " and on " + input.device);
    }
    name = input.device;
  }
  const std::optional<CustomDevice> device = op.context->FindCustomDevice(name);
  const auto shall_pin = device ? device->callbacks.shall_pin_to_this_device : nullptr;
  return !shall_pin || Checked(shall_pin, &op) ? device : std::nullopt;
}

Handles ExecuteOnCustomDevice(const CustomDevice& device, const TFE_Op& op, size_t output_count) {
  std::vector<TFE_TensorHandle*> returned(output_count);
  int count = output_count;
  const Status status;
  device.callbacks.execute(&op, &count, returned.data(), status, device.info.get());
  status.Check();
  Handles outputs;
  for (TFE_TensorHandle* handle : returned) {
    if (handle) outputs.push_back(TakeFromCustomDevice(handle));
  }
  if (outputs.size() != output_count || count != static_cast<int>(output_count)) {
    throw Error(TF_INTERNAL, "a custom device gave the wrong number of outputs for " + op.name);
  }
  return outputs;
}

}  // namespace runtime

using namespace runtime;

void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice device,
                              const char* device_name, void* device_info, TF_Status* status) {
  Guarded(status, [&] {
    CheckVersion(device.version);
    const CustomDevice owned{device, Owning(device_info, device.delete_device)};
    if (!device.copy_tensor_to_device || !device.copy_tensor_from_device || !device.execute) {
      throw InvalidArgument("a custom device needs its execute callback and both that copy");
    }
    const std::string name = RequiredText(device_name, "device_name");
    if (!DeviceName(name).IsWhole()) {
      throw InvalidArgument("'" + name + "' is not /job:NAME/replica:N/task:N/device:TYPE:N");
    }
    bool is_taken = false;
    for (const Device* physical : PhysicalDevices()) is_taken |= physical->name() == name;
    const std::lock_guard lock(Required(context, "context").mutex);
    if (is_taken || !context->custom_devices.emplace(name, owned).second) {
      throw Error(TF_ALREADY_EXISTS, "there already is a device " + name);
    }
  });
}

bool TFE_IsCustomDevice(TFE_Context* context, const char* device_name) {
  return context && device_name &&
         Guarded(nullptr, false, [&] { return !!context->FindCustomDevice(device_name); });
}

TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context, const char* device_name,
                                                  TF_DataType dtype, void* data,
                                                  TFE_CustomDeviceTensorHandle methods,
                                                  TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    CheckVersion(methods.version);
    const std::shared_ptr<void> owned = Owning(data, methods.deallocator);
    if (!methods.num_dims || !methods.dim) throw InvalidArgument("num_dims or dim is null");
    const std::string name = RequiredText(device_name, "device_name");
    if (!Required(context, "context").FindCustomDevice(name)) {
      throw InvalidArgument(name + " is not a custom device");
    }
    const auto value =
        std::make_shared<CustomValue>(CustomValue{context->shared_from_this(), methods, owned});
    return new TFE_TensorHandle{Supported(dtype), name, name, nullptr, value};
  });
}
