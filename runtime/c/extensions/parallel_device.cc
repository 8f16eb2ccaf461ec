// It uses the public API alone, as any other custom device has to.
#include "runtime/c/extensions/parallel_device.h"

#include "runtime/cc/eager.h"

namespace runtime::cc {
namespace {

using Parts = std::vector<Handle>;  // one for each component

Dims CommonDims(void* data) {
  const Parts& parts = *static_cast<Parts*>(data);
  const Dims dims = parts[0].dims();
  for (const Handle& part : parts) {
    if (part.dims() != dims) {
      throw Error(TF_UNIMPLEMENTED, "the parts of a parallel tensor differ in shape: unpack it");
    }
  }
  return dims;
}

struct ParallelDevice {
  TFE_Context* context;
  std::string name;
  std::vector<std::string> components;

  Handle Pack(const Parts& parts) const {
    TFE_CustomDeviceTensorHandle methods{};
    methods.num_dims = [](void* data, TF_Status* status) {
      return Guarded(status, -1, [&] { return static_cast<int>(CommonDims(data).size()); });
    };
    methods.dim = [](void* data, int index, TF_Status* status) {
      return Guarded(status, -1, [&] { return int64_t{CommonDims(data).at(index)}; });
    };
    methods.deallocator = [](void* data) { delete static_cast<Parts*>(data); };
    return Handle(Checked(TFE_NewCustomDeviceTensorHandle, context, name.c_str(), parts[0].dtype(),
                          new Parts(parts), methods));
  }

  Handle PackCopies(Parts parts) const {
    RequireOneForEach(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = parts[i].To({context, components[i]});
    return Pack(parts);
  }

  Parts Unpack(const Handle& handle) const {
    if (handle.device() != name) return Parts(components.size(), handle);
    return *static_cast<Parts*>(Checked(TFE_TensorHandleDevicePointer, handle.get()));
  }

  void RequireOneForEach(size_t count) const {
    if (count != components.size()) {
      throw InvalidArgument(name + " has " + std::to_string(components.size()) +
                            " components, not " + std::to_string(count));
    }
  }

  std::vector<Handle> Execute(const TFE_Op* op, int output_count) const {
    const std::string op_name = Checked(TFE_OpGetName, op);
    std::vector<Handle> inputs;
    for (int i = 0; i < Checked(TFE_OpGetFlatInputCount, op); ++i) {
      inputs.push_back(Handle::Sharing(Checked(TFE_OpGetFlatInput, op, i)));
    }
    if (op_name == "TPUReplicatedInput") return {PackCopies(inputs)};
    if (op_name == "TPUReplicatedOutput") {
      RequireOneForEach(output_count);
      return Unpack(inputs[0]);
    }

    std::vector<Parts> results(output_count);
    for (size_t i = 0; i < components.size(); ++i) {
      Op part({context, components[i]}, op_name.c_str());
      TFE_OpAddAttrs(part.get(), TFE_OpGetAttrs(op));
      for (const Handle& input : inputs) part.Input(Unpack(input)[i]);
      const std::vector<Handle> outputs = part.Run(output_count);
      for (int k = 0; k < output_count; ++k) results[k].push_back(outputs[k]);
    }
    std::vector<Handle> packed;
    for (const Parts& parts : results) packed.push_back(Pack(parts));
    return packed;
  }
};

TFE_CustomDevice Callbacks() {
  TFE_CustomDevice device{};
  device.copy_tensor_to_device = [](TFE_Context*, TFE_TensorHandle* tensor, TF_Status* status,
                                    void* info) {
    const auto& self = *static_cast<ParallelDevice*>(info);
    return Guarded(status, nullptr,
                   [&] { return self.PackCopies(self.Unpack(Handle::Sharing(tensor))).Share(); });
  };
  device.copy_tensor_from_device = [](TFE_Context*, TFE_TensorHandle*, const char*,
                                      TF_Status* status, void*) -> TFE_TensorHandle* {
    TF_SetStatus(status, TF_UNIMPLEMENTED,
                 "a parallel tensor has several values: unpack it with TPUReplicatedOutput");
    return nullptr;
  };
  device.execute = [](const TFE_Op* op, int* count, TFE_TensorHandle** outputs, TF_Status* status,
                      void* info) {
    Guarded(status, [&] {
      for (const Handle& output : static_cast<ParallelDevice*>(info)->Execute(op, *count)) {
        *outputs++ = output.Share();
      }
    });
  };
  device.delete_device = [](void* info) { delete static_cast<ParallelDevice*>(info); };
  return device;
}

}  // namespace
}  // namespace runtime::cc

void TFE_RegisterParallelDevice(TFE_Context* context, const char* device_name,
                                const char* const* components, int num_components,
                                TF_Status* status) {
  using namespace runtime;
  Guarded(status, [&] {
    cc::ParallelDevice device{context, RequiredText(device_name, "device_name"), {}};
    for (const char* component : ToVector(components, num_components, "components")) {
      // A copy shows that it exists now, which also rules out a device that contains itself.
      const cc::Scope scope{context, RequiredText(component, "a component")};
      device.components.push_back(cc::Handle::Of<float>({}, {0}).To(scope).device());
    }
    if (device.components.empty()) throw InvalidArgument("a parallel device needs a component");
    Checked(TFE_RegisterCustomDevice, context, cc::Callbacks(), device_name,
            new cc::ParallelDevice(device));
  });
}
