/* Plain C, linked against the shared library as a user's program would be. */
#include "runtime/c/eager/c_api.h"

#include <string.h>

#include "runtime/testing/check.h"

static TF_Status* status;
static TFE_Context* context;

static TFE_TensorHandle* Matrix(int64_t rows, int64_t columns, const float* values) {
  const int64_t dims[] = {rows, columns};
  const size_t bytes = (size_t)(rows * columns) * sizeof(float);
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, dims, 2, bytes);
  memcpy(TF_TensorData(tensor), values, bytes);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  CHECK(TF_GetCode(status) == TF_OK);
  TF_DeleteTensor(tensor);
  return handle;
}

/* Takes over both inputs. */
static TFE_Op* BinaryOp(const char* name, TFE_TensorHandle* a, TFE_TensorHandle* b) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  TFE_OpAddInput(op, a, status);
  TFE_OpAddInput(op, b, status);
  CHECK(TF_GetCode(status) == TF_OK);
  TFE_DeleteTensorHandle(a);
  TFE_DeleteTensorHandle(b);
  return op;
}

static void MultipliesMatrices(void) {
  const float values[] = {1, 2, 3, 4};
  const float expected[] = {5, 11, 11, 25};
  TFE_Op* op = BinaryOp("MatMul", Matrix(2, 2, values), Matrix(2, 2, values));
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  TFE_OpSetAttrBool(op, "transpose_b", 1);
  TFE_TensorHandle* outputs[2];
  int count = 2;
  TFE_Execute(op, outputs, &count, status);
  CHECK(TF_GetCode(status) == TF_OK && count == 1);
  CHECK(TFE_TensorHandleDataType(outputs[0]) == TF_FLOAT);
  CHECK(TFE_TensorHandleNumDims(outputs[0], status) == 2);
  CHECK(TFE_TensorHandleDim(outputs[0], 1, status) == 2);
  CHECK(TFE_TensorHandleNumElements(outputs[0], status) == 4);
  CHECK(strstr(TFE_TensorHandleDeviceName(outputs[0], status), "CPU:0"));

  TF_Tensor* result = TFE_TensorHandleResolve(outputs[0], status);
  TFE_DeleteTensorHandle(outputs[0]);
  TFE_DeleteOp(op);
  CHECK(TF_TensorByteSize(result) == sizeof expected);
  CHECK(memcmp(TF_TensorData(result), expected, sizeof expected) == 0);
  TF_DeleteTensor(result);
}

static void ReportsErrors(void) {
  const float values[] = {1, 2, 3};
  TFE_TensorHandle* output = NULL;
  int count = 1;
  TFE_Op* op = BinaryOp("Add", Matrix(1, 2, values), Matrix(1, 3, values));
  TFE_Execute(op, &output, &count, status);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT && strstr(TF_Message(status), "[1,3]"));
  TFE_DeleteOp(op);

  count = 0;
  op = BinaryOp("Add", Matrix(1, 2, values), Matrix(1, 2, values));
  TFE_Execute(op, &output, &count, status);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT && output == NULL);
  TFE_DeleteOp(op);

  CHECK(!TFE_NewOp(context, "NoSuchOp", status) && TF_GetCode(status) == TF_NOT_FOUND);
  CHECK(!TFE_TensorHandleResolve(NULL, status) && TF_GetCode(status) == TF_INVALID_ARGUMENT);
}

static void CountCall(void* data, size_t len, void* calls) {
  (void)data;
  (void)len;
  ++*(int*)calls;
}

static void FreesTheCallersBufferOnce(void) {
  int32_t values[] = {1, 2};
  int64_t dims[] = {2};
  int calls = 0;
  TF_Tensor* tensor = TF_NewTensor(TF_INT32, dims, 1, values, sizeof values, CountCall, &calls);
  CHECK(TF_TensorType(tensor) == TF_INT32 && TF_NumDims(tensor) == 1 && TF_Dim(tensor, 0) == 2);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  CHECK(calls == 0);
  TFE_DeleteTensorHandle(handle);
  CHECK(calls == 1);

  dims[0] = 3;
  CHECK(!TF_NewTensor(TF_INT32, dims, 1, values, sizeof values, CountCall, &calls) && calls == 2);
}

int main(void) {
  status = TF_NewStatus();
  TFE_ContextOptions* options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  CHECK(TF_GetCode(status) == TF_OK);

  MultipliesMatrices();
  ReportsErrors();
  FreesTheCallersBufferOnce();

  TFE_DeleteContext(context);
  TF_DeleteStatus(status);
  return 0;
}
