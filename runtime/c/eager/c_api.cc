#include "runtime/c/eager/c_api.h"

#include "runtime/c/internal.h"
#include "runtime/cpu/cpu_device.h"

using runtime::Guarded;
using runtime::InvalidArgument;
using runtime::Required;

struct TFE_ContextOptions {};

struct TFE_Context {
  std::shared_ptr<const runtime::Context> context;
};

struct TFE_TensorHandle {
  runtime::Tensor value;
  const char* device;
};

struct TFE_Op {
  std::shared_ptr<const runtime::Context> context;  // so that deleting in any order is safe
  runtime::Operation operation;
};

namespace {

const runtime::Tensor& ValueOf(const TFE_TensorHandle* handle) {
  return Required(handle, "handle").value;
}

void SetAttribute(TFE_Op* op, const char* name, runtime::Attribute value) {
  if (op && name) Guarded(nullptr, [&] { op->operation.attributes[name] = value; });
}

}  // namespace

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    Required(options, "options");
    auto cpu = std::make_unique<runtime::CpuDevice>();
    return new TFE_Context{std::make_shared<runtime::Context>(std::move(cpu))};
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    return new TFE_TensorHandle{Required(tensor, "tensor").value, runtime::kCpuName};
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return handle ? handle->value.dtype() : TF_DataType{};
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, -1, [&] { return static_cast<int>(ValueOf(handle).shape().size()); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int dim_index, TF_Status* status) {
  return Guarded(status, -1, [&] {
    const runtime::Shape& shape = ValueOf(handle).shape();
    if (dim_index < 0 || static_cast<size_t>(dim_index) >= shape.size()) {
      throw InvalidArgument(runtime::ToString(shape) + " has no dimension " +
                            std::to_string(dim_index));
    }
    return shape[dim_index];
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, -1, [&] { return ValueOf(handle).element_count(); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return Required(handle, "handle").device; });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return new TF_Tensor{ValueOf(handle)}; });
}

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_name, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    const runtime::OpDefinition& definition = runtime::FindOp(&Required(op_name, "op_name"));
    return new TFE_Op{Required(context, "context").context, {&definition, {}, {}}};
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Guarded(status, [&] { Required(op, "op").operation.inputs.push_back(ValueOf(input)); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value) {
  SetAttribute(op, attr_name, value != 0);
}

void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value) {
  SetAttribute(op, attr_name, value);
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** retvals, int* num_retvals, TF_Status* status) {
  Guarded(status, [&] {
    const runtime::Context& context = *Required(op, "op").context;
    if (Required(num_retvals, "num_retvals") < 1 || !retvals) {
      throw InvalidArgument("retvals has no room for the op's one output");
    }
    retvals[0] = new TFE_TensorHandle{context.Execute(op->operation), context.device().name()};
    *num_retvals = 1;
  });
}
