#include <algorithm>
#include <cstdio>

#include "runtime/c/devices.h"
#include "runtime/c/eager/internal.h"
#include "runtime/core/device_name.h"
#include "runtime/cpu/cpu_device.h"

namespace runtime {
namespace {

using Policy = TFE_ContextDevicePlacementPolicy;
using Values = std::vector<std::shared_ptr<const PhysicalValue>>;

void CheckNotCancelled(const std::shared_ptr<const std::atomic<bool>>& is_cancelled) {
  if (is_cancelled && *is_cancelled) throw Error(TF_CANCELLED, "the op was cancelled");
}

Types OutputTypes(const TFE_Op& op) {
  const Types inputs = op.input_types();
  if (op.definition) return op.operation().OutputTypes(inputs);
  op.function->CheckArguments(inputs);
  return op.function->output_types;
}

std::vector<Tensor> Compute(const Operation& op, const Device& device, const Values& values) {
  if (op.code() == OpCode::kShape) {
    const Tensor& input = values[0]->Wait();
    return {device.FromHost(Tensor::OfIndices(op.OutputType({input}), input.shape()))};
  }
  std::vector<Tensor> inputs;
  for (const auto& value : values) {
    const bool is_index = op.definition->IsIndexInput(inputs.size());
    inputs.push_back(value->On(is_index ? HostCpu() : device));
  }
  switch (op.code()) {
    case OpCode::kIdentity:
    case OpCode::kIdentityN:
      return inputs;
    case OpCode::kConst:
      return {device.FromHost(op.Get<Tensor>("value"))};
    case OpCode::kPlaceholder:
      throw op.Problem("it has no value, so it must be one of a function's inputs");
    case OpCode::kTPUReplicatedInput:
    case OpCode::kTPUReplicatedOutput:
      throw Error(TF_NOT_FOUND, std::string(op.definition->name) + " needs a parallel device");
    default:
      return {device.Compute(op, inputs, *op.OutputShapes(op.InputSpecs(inputs))[0])};
  }
}

void CheckCopyIsAllowed(const TFE_Op& op, const TFE_TensorHandle& input, const Device& device,
                        Policy policy) {
  if (input.backing_device == device.name()) return;
  const std::string what =
      op.name + " runs on " + device.name() + ", but an input is on " + input.backing_device;
  if (policy == TFE_DEVICE_PLACEMENT_WARN) std::fprintf(stderr, "warning: %s\n", what.c_str());
  if (policy == TFE_DEVICE_PLACEMENT_EXPLICIT ||
      (policy == TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 && input.dtype != TF_INT32)) {
    throw InvalidArgument(what + ": copy it with TFE_TensorHandleCopyToDevice");
  }
}

// Whether it has a type that only the CPU holds.
bool NeedsCpu(const TFE_Op& op, const Types& output_types) {
  const Types inputs = op.input_types();
  return !std::all_of(inputs.begin(), inputs.end(), IsComputed) ||
         !std::all_of(output_types.begin(), output_types.end(), IsComputed);
}

const Device& Place(const TFE_Op& op, const Types& output_types) {
  const Device& asked = PlaceOn(op.device);
  if (!NeedsCpu(op, output_types)) return asked;
  if (DeviceName(op.device).Matches(DeviceName(HostCpu().name()))) return HostCpu();
  throw Error(TF_UNIMPLEMENTED,
              "with these types, " + op.name + " runs only on the CPU, not on " + asked.name());
}

Handles ExecuteOp(const TFE_Op& op, const Types& types, Policy policy) {
  const Device& device = Place(op, types);
  Values values;
  for (const TFE_TensorHandle& input : op.inputs) {
    if (!op.definition->IsIndexInput(values.size())) CheckCopyIsAllowed(op, input, device, policy);
    values.push_back(input.physical ? input.physical
                                    : CopyToDevice(input, *op.context, device.name()).physical);
  }
  const Executor::Results results = op.context->executor.Submit(
      [operation = op.operation(), is_cancelled = op.is_cancelled, values, &device] {
        CheckNotCancelled(is_cancelled);
        return Compute(operation, device, values);
      });
  Handles outputs;
  for (TF_DataType dtype : types) {
    outputs.push_back(HandleOn(device, dtype, results, outputs.size()));
  }
  return outputs;
}

Handles Execute(const TFE_Op& op, const Types& types, Policy policy);

// Each step is an op of its own, so async mode, cancellation and tapes need nothing more.
Handles CallFunction(const TFE_Op& call) {
  const std::string& device = PlaceOn(call.device).name();
  const auto run = [&](const Function::Step& step, const Handles& inputs) {
    TFE_Op op{call.context, step.operation.definition->name, step.operation.definition};
    op.inputs.assign(inputs.begin(), inputs.end());
    op.attributes.values = step.operation.attributes;
    op.is_cancelled = call.is_cancelled;
    const Types types = OutputTypes(op);
    const std::string& preferred = NeedsCpu(op, types) ? HostCpu().name() : device;
    op.device = DeviceName(step.device).Matches(DeviceName(preferred)) ? preferred : step.device;
    return Execute(op, types, TFE_DEVICE_PLACEMENT_SILENT);
  };
  Handles outputs = call.function->Evaluate(Handles(call.inputs.begin(), call.inputs.end()), run);
  for (TFE_TensorHandle& output : outputs) {
    if (output.physical) output.device = device;
  }
  return outputs;
}

Handles Execute(const TFE_Op& op, const Types& types, Policy policy) {
  const std::optional<CustomDevice> custom = CustomDeviceFor(op);
  if (!custom && op.function) return CallFunction(op);
  if (custom) CheckNotCancelled(op.is_cancelled);
  const Handles outputs =
      custom ? ExecuteOnCustomDevice(*custom, op, types.size()) : ExecuteOp(op, types, policy);
  op.context->Record(op.operation(), Handles(op.inputs.begin(), op.inputs.end()), outputs);
  return outputs;
}

}  // namespace
}  // namespace runtime

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** retvals, int* num_retvals, TF_Status* status) {
  using namespace runtime;
  Guarded(status, [&] {
    Required(op, "op").error.Rethrow();
    const Types types = OutputTypes(*op);
    const int count = types.size();
    if (Required(num_retvals, "num_retvals") < count || (count > 0 && !retvals)) {
      throw InvalidArgument("retvals needs room for the " + std::to_string(count) + " outputs of " +
                            op->name);
    }
    const Handles outputs = Execute(*op, types, op->context->policy);
    for (int i = 0; i < count; ++i) retvals[i] = new TFE_TensorHandle(outputs[i]);
    *num_retvals = count;
  });
}
