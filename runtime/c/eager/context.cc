#include "runtime/c/devices.h"
#include "runtime/c/eager/internal.h"

using namespace runtime;

struct TFE_ContextOptions {
  bool is_async = false;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

std::shared_ptr<const Function> TFE_Context::FindFunction(const std::string& name) {
  const std::lock_guard lock(mutex);
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second.function;
}

std::optional<CustomDevice> TFE_Context::FindCustomDevice(const std::string& name) {
  const std::lock_guard lock(mutex);
  const auto found = custom_devices.find(name);
  return found == custom_devices.end() ? std::nullopt : std::optional(found->second);
}

void TFE_Context::Record(const Operation& op, const Handles& inputs, const Handles& outputs) {
  const std::lock_guard lock(mutex);
  for (Recorder* recorder : recorders) recorder->Record(op, inputs, outputs);
}

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable) {
  if (options) options->is_async = enable;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy) {
  if (options) options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    Required(options, "options");
    const auto context = std::make_shared<TFE_Context>(options->is_async, options->policy);
    context->callers_share = context;
    return context.get();
  });
}

void TFE_DeleteContext(TFE_Context* context) {
  if (!context) return;
  const std::shared_ptr<TFE_Context> share = std::move(context->callers_share);
  Guarded(nullptr, [&] { context->executor.Wait(); });
  // They go now, since a device can hold handles that hold the context.
  std::map<std::string, CustomDevice> devices;
  const std::lock_guard lock(context->mutex);
  devices.swap(context->custom_devices);
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  return context ? context->policy : TFE_DEVICE_PLACEMENT_SILENT;
}

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    Required(context, "context");
    return new TF_DeviceList{PhysicalDevices()};
  });
}

void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status) {
  Guarded(status, [&] { Required(context, "context").executor.Wait(); });
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  Guarded(status, [&] {
    const std::shared_ptr<const Function>& body = Required(function, "function").function;
    if (FindOp(body->name)) throw InvalidArgument(body->name + " is the name of an op");
    const std::lock_guard lock(Required(context, "context").mutex);
    auto& added = context->functions.insert({body->name, {body, 0}}).first->second;
    if (added.function->definition != body->definition) {
      throw InvalidArgument("the context has another function named " + body->name);
    }
    ++added.count;
  });
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  Guarded(status, [&] {
    const std::lock_guard lock(Required(context, "context").mutex);
    const auto found = context->functions.find(RequiredText(name, "name"));
    if (found == context->functions.end()) {
      throw InvalidArgument(std::string("the context has no function named ") + name);
    }
    if (--found->second.count == 0) context->functions.erase(found);
  });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return context && name && Guarded(nullptr, false, [&] { return !!context->FindFunction(name); });
}
