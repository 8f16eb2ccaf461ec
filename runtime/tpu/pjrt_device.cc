// A device of any PJRT plugin. A tensor's buffer is a PJRT_Buffer.
#include <map>
#include <mutex>

#include "runtime/core/device.h"
#include "runtime/tpu/plugin.h"
#include "runtime/tpu/stablehlo.h"

namespace runtime::tpu {
namespace {

constexpr size_t kMaxCachedPrograms = 1024;

void Await(PJRT_Event* event) {
  const auto owned = Releasing(event, Plugin().PJRT_Event_Destroy, &PJRT_Event_Destroy_Args::event);
  Call(Plugin().PJRT_Event_Await, [&](auto& args) { args.event = event; });
}

Tensor Owning(TF_DataType dtype, const Shape& shape, PJRT_Buffer* buffer) {
  return {dtype, shape,
          Releasing(buffer, Plugin().PJRT_Buffer_Destroy, &PJRT_Buffer_Destroy_Args::buffer)};
}

// Compiles each program once, for all of a client's devices.
class ProgramCache {
 public:
  explicit ProgramCache(PJRT_Client* client) : client_(client) {}

  std::shared_ptr<PJRT_LoadedExecutable> Get(const std::string& stablehlo) {
    const std::lock_guard lock(mutex_);
    if (const auto found = programs_.find(stablehlo); found != programs_.end()) {
      return found->second;
    }
    if (programs_.size() == kMaxCachedPrograms) programs_.clear();
    const PJRT_Program program = AsProgram(stablehlo);
    const auto compiled = Call(Plugin().PJRT_Client_Compile, [&](auto& args) {
      args.client = client_;
      args.program = &program;
      args.compile_options = kCompileOptions.data();
      args.compile_options_size = kCompileOptions.size();
    });
    return programs_[stablehlo] =
               Releasing(compiled.executable, Plugin().PJRT_LoadedExecutable_Destroy,
                         &PJRT_LoadedExecutable_Destroy_Args::executable);
  }

 private:
  PJRT_Client* client_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<PJRT_LoadedExecutable>> programs_;
};

class PjrtDevice : public Device {
 public:
  PjrtDevice(const std::string& type, int index, PJRT_Client* client, PJRT_Device* device,
             std::shared_ptr<ProgramCache> programs)
      : Device(type, index), client_(client), device_(device), programs_(programs) {}

  Tensor FromHost(const Tensor& tensor) const override {
    const auto sent = Call(Plugin().PJRT_Client_BufferFromHostBuffer, [&](auto& args) {
      args.client = client_;
      args.device = device_;
      args.data = tensor.data<void>();
      args.type = ElementType(tensor.dtype());
      args.dims = tensor.shape().data();
      args.num_dims = tensor.shape().size();
      args.host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes;
    });
    const Tensor copy = Owning(tensor.dtype(), tensor.shape(), sent.buffer);
    Await(sent.done_with_host_buffer);
    return copy;
  }

  Tensor ToHost(const Tensor& tensor) const override {
    const Tensor copy(tensor.dtype(), tensor.shape());
    // Without a layout the copy has the device's, and a TPU's can be column-major.
    Shape row_major;
    for (size_t i = tensor.shape().size(); i > 0; --i) row_major.push_back(i - 1);
    PJRT_Buffer_MemoryLayout layout{};
    layout.struct_size = sizeof layout;
    layout.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
    layout.tiled.struct_size = sizeof layout.tiled;
    layout.tiled.minor_to_major = row_major.data();
    layout.tiled.minor_to_major_size = row_major.size();
    Await(Call(Plugin().PJRT_Buffer_ToHostBuffer, [&](auto& args) {
            args.src = tensor.data<PJRT_Buffer>();
            args.host_layout = &layout;
            args.dst = copy.data<void>();
            args.dst_size = copy.byte_size();
          }).event);
    return copy;
  }

  Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs,
                 const Shape& output) const override {
    std::vector<PJRT_Buffer*> buffers;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!op.definition->IsIndexInput(i)) buffers.push_back(inputs[i].data<PJRT_Buffer>());
    }
    const auto program = programs_->Get(Lower(op, op.InputSpecs(inputs)));

    PJRT_ExecuteOptions options{};
    options.struct_size = sizeof options;
    PJRT_Buffer* const* arguments = buffers.data();
    PJRT_Buffer* result = nullptr;
    PJRT_Buffer** results = &result;
    PJRT_Event* done = nullptr;
    Call(Plugin().PJRT_LoadedExecutable_Execute, [&](auto& args) {
      args.executable = program.get();
      args.options = &options;
      args.execute_device = device_;
      args.num_devices = 1;
      args.argument_lists = &arguments;
      args.num_args = buffers.size();
      args.output_lists = &results;
      args.device_complete_events = &done;
    });
    const Tensor tensor = Owning(op.OutputType(inputs), output, result);
    Await(done);
    return tensor;
  }

 private:
  PJRT_Client* client_;
  PJRT_Device* device_;
  std::shared_ptr<ProgramCache> programs_;
};

std::vector<const Device*> OpenDevices() {
  PJRT_Client* const client = Call(Plugin().PJRT_Client_Create, [](auto&) {}).client;
  const auto of_client = [&](auto& args) { args.client = client; };
  const auto platform = Call(Plugin().PJRT_Client_PlatformName, of_client);
  const bool is_tpu = std::string(platform.platform_name, platform.platform_name_size) == "tpu";
  const auto found = Call(Plugin().PJRT_Client_AddressableDevices, of_client);
  const auto programs = std::make_shared<ProgramCache>(client);
  std::vector<const Device*> devices;
  for (size_t i = 0; i < found.num_addressable_devices; ++i) {
    devices.push_back(new PjrtDevice(is_tpu ? "TPU" : "XLA_CPU", i, client,
                                     found.addressable_devices[i], programs));
  }
  return devices;
}

}  // namespace
}  // namespace runtime::tpu

runtime::Accelerators runtime::FindAccelerators() {
  try {
    return {tpu::OpenDevices(), "the PJRT plugin has no device"};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}
