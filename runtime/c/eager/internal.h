// The eager API's structs.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/c/eager/c_api_experimental.h"
#include "runtime/c/internal.h"
#include "runtime/core/executor.h"

namespace runtime {

using Handles = std::vector<TFE_TensorHandle>;

// A tensor on a physical device, which an async op may still be computing.
struct PhysicalValue {
  const Device& device;
  Executor::Results results;
  size_t index;

  const Tensor& Wait() const { return results.get()[index]; }
  Tensor On(const Device& target) const {
    return &target == &device ? Wait() : target.FromHost(device.ToHost(Wait()));
  }
};

struct CustomValue {
  std::shared_ptr<TFE_Context> context;
  TFE_CustomDeviceTensorHandle methods;
  std::shared_ptr<void> data;
};

struct CustomDevice {
  TFE_CustomDevice callbacks;
  std::shared_ptr<void> info;
};

// Is told of each op of a context, once it has run or been queued.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // A null definition stands for a function that a custom device ran.
  virtual void Record(const Operation& op, const Handles& inputs, const Handles& outputs) = 0;
};

}  // namespace runtime

// Copies are the same tensor.
struct TFE_TensorHandle {
  TF_DataType dtype;
  std::string device;
  std::string backing_device;
  std::shared_ptr<const runtime::PhysicalValue> physical;
  std::shared_ptr<const runtime::CustomValue> custom;  // if it is not physical

  const void* id() const { return physical ? static_cast<const void*>(&*physical) : &*custom; }
};

// Ops, tapes and custom handles share it, so that deleting them in any order is safe.
struct TFE_Context : std::enable_shared_from_this<TFE_Context> {
  struct AddedFunction {
    std::shared_ptr<const runtime::Function> function;
    int count;
  };

  TFE_Context(bool is_async, TFE_ContextDevicePlacementPolicy policy)
      : policy(policy), executor(is_async) {}

  std::shared_ptr<const runtime::Function> FindFunction(const std::string& name);
  std::optional<runtime::CustomDevice> FindCustomDevice(const std::string& name);
  void Record(const runtime::Operation& op, const runtime::Handles& inputs,
              const runtime::Handles& outputs);

  const TFE_ContextDevicePlacementPolicy policy;
  runtime::Executor executor;
  std::shared_ptr<TFE_Context> callers_share;

  std::mutex mutex;  // of the rest
  std::map<std::string, AddedFunction> functions;
  std::map<std::string, runtime::CustomDevice> custom_devices;
  std::vector<runtime::Recorder*> recorders;
};

struct TFE_OpAttrs {
  runtime::Attributes values;
};

struct TFE_Op {
  std::shared_ptr<TFE_Context> context;
  std::string name;
  const runtime::OpDefinition* definition = nullptr;
  std::shared_ptr<const runtime::Function> function{};  // if there is no definition
  std::string device{};
  std::deque<TFE_TensorHandle> inputs{};  // which keeps their addresses
  TFE_OpAttrs attributes{};
  std::shared_ptr<const std::atomic<bool>> is_cancelled{};
  runtime::DeferredError error{};

  runtime::Operation operation() const { return {definition, attributes.values}; }

  runtime::Types input_types() const {
    runtime::Types types;
    for (const TFE_TensorHandle& input : inputs) types.push_back(input.dtype);
    return types;
  }
};

namespace runtime {

TFE_TensorHandle HandleOn(const Device& device, TF_DataType dtype, Executor::Results results,
                          size_t index);

// Between any two devices, physical or custom.
TFE_TensorHandle CopyToDevice(TFE_TensorHandle handle, TFE_Context& context,
                              const std::string& device);

// Takes over what a custom device's callback returned.
TFE_TensorHandle TakeFromCustomDevice(TFE_TensorHandle* handle);

// Throws if it is on another context's custom device, which can have the name of one of these.
void CheckBelongs(const TFE_TensorHandle& handle, const TFE_Context& context);

// The custom device that is to run the op, if any.
std::optional<CustomDevice> CustomDeviceFor(const TFE_Op& op);

Handles ExecuteOnCustomDevice(const CustomDevice& device, const TFE_Op& op, size_t output_count);

}  // namespace runtime
