#include "runtime/c/eager/internal.h"
#include "runtime/core/device_name.h"

using namespace runtime;

struct TFE_CancellationManager {
  std::shared_ptr<std::atomic<bool>> is_cancelled = std::make_shared<std::atomic<bool>>(false);
};

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function_name, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    TFE_Op op{Required(context, "context").shared_from_this(),
              RequiredText(op_or_function_name, "op_or_function_name")};
    op.definition = FindOp(op.name);
    op.function = context->FindFunction(op.name);
    if (!op.definition && !op.function) throw NoSuchOp(op.name);
    return new TFE_Op(std::move(op));
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return Required(op, "op").name.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return Required(op, "op").context.get(); });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device_name, TF_Status* status) {
  Guarded(status, [&] {
    const std::string name = device_name ? device_name : "";
    DeviceName{name};  // throws if it is malformed
    Required(op, "op").device = name;
  });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return Required(op, "op").device.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  TFE_OpAddInputList(op, &input, 1, status);
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status) {
  Guarded(status, [&] {
    Required(op, "op");
    const std::vector<TFE_TensorHandle*> handles = ToVector(inputs, num_inputs, "inputs");
    for (TFE_TensorHandle* handle : handles) Required(handle, "an input");
    for (TFE_TensorHandle* handle : handles) op->inputs.push_back(*handle);
  });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Guarded(status, -1, [&] { return static_cast<int>(Required(op, "op").inputs.size()); });
}

TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    return const_cast<TFE_TensorHandle*>(&ItemAt(Required(op, "op").inputs, index, "input"));
  });
}

const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op) { return op ? &op->attributes : nullptr; }

void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* attrs) {
  if (!op) return;
  op->error.Try([&] {
    for (const auto& each : Required(attrs, "attrs").values) op->attributes.values.insert(each);
  });
}

TFE_CancellationManager* TFE_NewCancellationManager() {
  return Guarded(nullptr, nullptr, [] { return new TFE_CancellationManager; });
}

void TFE_DeleteCancellationManager(TFE_CancellationManager* manager) { delete manager; }

bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager* manager) {
  return manager && *manager->is_cancelled;
}

void TFE_CancellationManagerStartCancel(TFE_CancellationManager* manager) {
  if (manager) *manager->is_cancelled = true;
}

void TFE_OpSetCancellationManager(TFE_Op* op, TFE_CancellationManager* manager, TF_Status* status) {
  Guarded(status,
          [&] { Required(op, "op").is_cancelled = Required(manager, "manager").is_cancelled; });
}
