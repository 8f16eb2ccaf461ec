#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

TF_Status* status;
TFE_Context* context;
static int failures;

void Expect(const char* what, const char* seen, const char* expected) {
  printf("%s: %s\n", what, seen ? seen : "NULL");
  if (!seen || strcmp(seen, expected) != 0) {
    printf("  FAILED: expected %s; the last message is '%s'\n", expected, TF_Message(status));
    ++failures;
  }
}

void ExpectNumber(const char* what, int64_t seen, int64_t expected) {
  char texts[2][32];
  sprintf(texts[0], "%" PRId64, seen);
  sprintf(texts[1], "%" PRId64, expected);
  Expect(what, texts[0], texts[1]);
}

void ExpectCode(const char* what, TF_Code expected) {
  ExpectNumber(what, TF_GetCode(status), expected);
}

const char* ShapeText(const int64_t* dims, int num_dims) {
  static char text[128];
  if (num_dims < 0) return "?";
  char* end = text + sprintf(text, "[");
  for (int i = 0; i < num_dims; ++i) {
    if (i > 0) *end++ = ',';
    end += dims[i] < 0 ? sprintf(end, "?") : sprintf(end, "%" PRId64, dims[i]);
  }
  sprintf(end, "]");
  return text;
}

void ExpectValue(const char* what, TFE_TensorHandle* handle, const char* expected) {
  char text[512];
  TF_Tensor* tensor = handle ? TFE_TensorHandleResolve(handle, status) : NULL;
  sprintf(text, "code %d", TF_GetCode(status));
  if (TF_GetCode(status) == TF_OK) {
    const int is_float = TF_TensorType(tensor) == TF_FLOAT;
    int64_t dims[8];
    for (int i = 0; i < TF_NumDims(tensor); ++i) dims[i] = TF_Dim(tensor, i);
    const char* shape = ShapeText(dims, TF_NumDims(tensor));
    char* end = text + sprintf(text, "%s%s", is_float ? "float" : "int32", shape);
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) {
      end += is_float ? sprintf(end, " %g", ((float*)TF_TensorData(tensor))[i])
                      : sprintf(end, " %d", ((int32_t*)TF_TensorData(tensor))[i]);
    }
  }
  Expect(what, text, expected);
  TF_DeleteTensor(tensor);
  TFE_DeleteTensorHandle(handle);
}

int ParseShape(const char* text, int64_t* dims) {
  if (*text == '?') return -1;
  int rank = 0;
  for (; *text != ']' && text[1] != ']'; text = strpbrk(text + 1, ",]")) {
    dims[rank++] = text[1] == '?' ? -1 : atoll(text + 1);
  }
  return rank;
}

TF_Tensor* NewTensor(const char* text) {
  const TF_DataType dtype = *text == 'f' ? TF_FLOAT : TF_INT32;
  int64_t dims[8], count = 1;
  const int rank = ParseShape(strchr(text, '['), dims);
  for (int i = 0; i < rank; ++i) count *= dims[i];
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, count * TF_DataTypeSize(dtype));
  char* rest = strchr(text, ']') + 1;
  for (int64_t i = 0; i < count; ++i) {
    const double value = strtod(rest, &rest);
    if (dtype == TF_FLOAT) ((float*)TF_TensorData(tensor))[i] = value;
    if (dtype == TF_INT32) ((int32_t*)TF_TensorData(tensor))[i] = value;
  }
  return tensor;
}

TFE_TensorHandle* NewHandle(const char* text) {
  TF_Tensor* tensor = NewTensor(text);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

TFE_Op* NewOp(const char* name, const char* a, const char* b, const char* flag) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  TFE_OpSetDevice(op, CPU, status);
  const char* inputs[] = {a, b};
  for (int i = 0; i < 2 && inputs[i]; ++i) {
    TFE_TensorHandle* input = NewHandle(inputs[i]);
    TFE_OpAddInput(op, input, status);
    TFE_DeleteTensorHandle(input);
  }
  if (flag) TFE_OpSetAttrBool(op, flag, 1);
  return op;
}

TFE_TensorHandle* Run(TFE_Op* op) {
  TFE_TensorHandle* output = NULL;
  int count = 1;
  TFE_Execute(op, &output, &count, status);
  TFE_DeleteOp(op);
  return TF_GetCode(status) == TF_OK ? output : NULL;
}

TFE_Context* NewContext(unsigned char is_async) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetAsync(options, is_async);
  TFE_Context* made = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  return made;
}

int main(void) {
  void (*const tests[])(void) = {
      TestTensors,        TestOps,    TestHandlesAndDevices, TestAsync,
      TestShapeInference, TestGraphs, TestCustomDevices,
  };
  setvbuf(stdout, NULL, _IOLBF, 0);
  status = TF_NewStatus();
  for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
    context = NewContext(tests[i] == TestAsync);
    tests[i]();
    TFE_DeleteContext(context);
  }
  TF_DeleteStatus(status);
  printf("%d failed\n", failures);
  return failures > 0;
}
