/* A custom device that wraps handles of the CPU, and counts what it does. */
#include "support.h"

#define COUNTER "/job:localhost/replica:0/task:0/device:COUNTER:0"

typedef struct {
  int ops, deletions;
} Counts;

static int ranks_asked, dims_asked;

static int NumDims(void* data, TF_Status* s) {
  ++ranks_asked;
  return TFE_TensorHandleNumDims(data, s);
}

static int64_t Dim(void* data, int i, TF_Status* s) {
  ++dims_asked;
  return TFE_TensorHandleDim(data, i, s);
}

static void Deallocate(void* data) { TFE_DeleteTensorHandle(data); }

static TFE_TensorHandle* Wrap(TFE_Context* owner, TFE_TensorHandle* inner, TF_Status* s) {
  const TFE_CustomDeviceTensorHandle methods = {TFE_CUSTOM_DEVICE_VERSION, NumDims, Dim, Deallocate,
                                                NULL};
  const TF_DataType dtype = TFE_TensorHandleDataType(inner);
  return TFE_NewCustomDeviceTensorHandle(owner, COUNTER, dtype, inner, methods, s);
}

static TFE_TensorHandle* CopyTo(TFE_Context* owner, TFE_TensorHandle* tensor, TF_Status* s,
                                void* counts) {
  (void)counts;
  return Wrap(owner, TFE_TensorHandleCopySharingTensor(tensor, s), s);
}

static TFE_TensorHandle* CopyFrom(TFE_Context* owner, TFE_TensorHandle* tensor, const char* target,
                                  TF_Status* s, void* counts) {
  (void)counts;
  return TFE_TensorHandleCopyToDevice(TFE_TensorHandleDevicePointer(tensor, s), owner, target, s);
}

static void Execute(const TFE_Op* op, int* count, TFE_TensorHandle** outputs, TF_Status* s,
                    void* counts) {
  ++((Counts*)counts)->ops;
  TFE_Context* owner = TFE_OpGetContext(op, s);
  TFE_Op* inner = TFE_NewOp(owner, TFE_OpGetName(op, s), s);
  TFE_OpAddAttrs(inner, TFE_OpGetAttrs(op));
  TFE_OpSetDevice(inner, CPU, s);
  for (int i = 0; i < TFE_OpGetFlatInputCount(op, s); ++i) {
    TFE_TensorHandle* input = TFE_OpGetFlatInput(op, i, s);
    const bool is_wrapped = TFE_IsCustomDevice(owner, TFE_TensorHandleDeviceName(input, s));
    TFE_OpAddInput(inner, is_wrapped ? TFE_TensorHandleDevicePointer(input, s) : input, s);
  }
  TFE_Execute(inner, outputs, count, s);
  TFE_DeleteOp(inner);
  for (int i = 0; TF_GetCode(s) == TF_OK && i < *count; ++i)
    outputs[i] = Wrap(owner, outputs[i], s);
}

static void Delete(void* counts) { ++((Counts*)counts)->deletions; }

static void Register(const char* name, Counts* counts) {
  const TFE_CustomDevice device = {
      TFE_CUSTOM_DEVICE_VERSION, CopyTo, CopyFrom, Execute, Delete, NULL, NULL};
  TFE_RegisterCustomDevice(context, device, name, counts, status);
}

static TFE_TensorHandle* Square(TFE_TensorHandle* x, const char* device, const char* flag) {
  TFE_Op* op = NewOp("MatMul", NULL, NULL, flag);
  TFE_OpSetDevice(op, device, status);
  TFE_OpAddInput(op, x, status);
  TFE_OpAddInput(op, x, status);
  return Run(op);
}

void TestCustomDevices(void) {
  Counts counts = {0, 0}, refused = {0, 0};
  Register(COUNTER, &counts);
  ExpectCode("registering a device", TF_OK);
  Register(COUNTER, &refused);
  ExpectCode("registering it again", TF_ALREADY_EXISTS);
  Register(CPU, &refused);
  ExpectCode("registering the CPU", TF_ALREADY_EXISTS);
  Register("/device:COUNTER:1", &refused);
  ExpectCode("registering part of a name", TF_INVALID_ARGUMENT);
  ExpectNumber("refused devices that were deleted", refused.deletions, 3);

  TFE_TensorHandle* plain = NewHandle("float[1,2] 1 2");
  TFE_TensorHandle* wrapped = TFE_TensorHandleCopyToDevice(plain, context, COUNTER, status);
  Expect("a copy's device", TFE_TensorHandleDeviceName(wrapped, status), COUNTER);
  ExpectValue("an op that asks for it", Square(plain, COUNTER, "transpose_b"), "float[1,1] 5");
  ExpectValue("an op that follows its input", Square(wrapped, "", "transpose_a"),
              "float[2,2] 1 2 2 4");
  ExpectValue("an op that fails on it", Square(wrapped, "", NULL), "code 3");
  ExpectNumber("the ops that it ran", counts.ops, 3);
  ExpectNumber("what was asked of shapes so far", ranks_asked + dims_asked, 0);
  ExpectNumber("a handle's rank", TFE_TensorHandleNumDims(wrapped, status), 2);
  ExpectNumber("the dimensions asked for that", dims_asked, 0);
  ExpectNumber("its columns", TFE_TensorHandleDim(wrapped, 1, status), 2);
  ExpectNumber("the dimensions asked for that", dims_asked, 1);
  ExpectValue("a copy from it", TFE_TensorHandleCopyToDevice(wrapped, context, CPU, status),
              "float[1,2] 1 2");
  TFE_DeleteTensorHandle(plain);
  TFE_DeleteTensorHandle(wrapped);

  TFE_DeleteContext(context);
  context = NULL;
  ExpectNumber("deletions with the context", counts.deletions, 1);
}
