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

static const char* const kTypeNames[] = {
    [TF_FLOAT] = "float", [TF_DOUBLE] = "double", [TF_INT32] = "int32",   [TF_INT64] = "int64",
    [TF_UINT8] = "uint8", [TF_BOOL] = "bool",     [TF_STRING] = "string",
};

static int PrintElement(char* text, const TF_Tensor* tensor, int64_t i) {
  const void* data = TF_TensorData(tensor);
  switch (TF_TensorType(tensor)) {
    case TF_FLOAT:
      return sprintf(text, " %g", ((const float*)data)[i]);
    case TF_DOUBLE:
      return sprintf(text, " %.17g", ((const double*)data)[i]);
    case TF_INT32:
      return sprintf(text, " %d", ((const int32_t*)data)[i]);
    case TF_INT64:
      return sprintf(text, " %" PRId64, ((const int64_t*)data)[i]);
    case TF_STRING:
      return sprintf(text, " %s", TF_StringGetDataPointer((const TF_TString*)data + i));
    default:
      return sprintf(text, " %d", ((const uint8_t*)data)[i]);
  }
}

void ExpectValue(const char* what, TFE_TensorHandle* handle, const char* expected) {
  char text[512];
  TF_Tensor* tensor = handle ? TFE_TensorHandleResolve(handle, status) : NULL;
  sprintf(text, "code %d", TF_GetCode(status));
  if (TF_GetCode(status) == TF_OK) {
    int64_t dims[8];
    for (int i = 0; i < TF_NumDims(tensor); ++i) dims[i] = TF_Dim(tensor, i);
    const char* shape = ShapeText(dims, TF_NumDims(tensor));
    char* end = text + sprintf(text, "%s%s", kTypeNames[TF_TensorType(tensor)], shape);
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i) end += PrintElement(end, tensor, i);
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

static void ParseElement(const char* word, TF_Tensor* tensor, int64_t i) {
  const TF_DataType dtype = TF_TensorType(tensor);
  void* data = TF_TensorData(tensor);
  if (dtype == TF_FLOAT) ((float*)data)[i] = atof(word);
  if (dtype == TF_DOUBLE) ((double*)data)[i] = atof(word);
  if (dtype == TF_INT32) ((int32_t*)data)[i] = atoi(word);
  if (dtype == TF_INT64) ((int64_t*)data)[i] = atoll(word);
  if (dtype == TF_BOOL || dtype == TF_UINT8) ((uint8_t*)data)[i] = atoi(word);
  if (dtype == TF_STRING) {
    TF_StringInit((TF_TString*)data + i);
    TF_StringCopy((TF_TString*)data + i, word, strcspn(word, " "));
  }
}

TF_Tensor* NewTensor(const char* text) {
  TF_DataType dtype = TF_FLOAT;
  while (!kTypeNames[dtype] || strncmp(text, kTypeNames[dtype], strcspn(text, "[")) != 0) ++dtype;
  int64_t dims[8], count = 1;
  const int rank = ParseShape(strchr(text, '['), dims);
  for (int i = 0; i < rank; ++i) count *= dims[i];
  const size_t size = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, count * size);
  for (int64_t i = 0; i < count; ++i) {
    text = strchr(text, ' ') + 1;
    ParseElement(text, tensor, i);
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
      TestTensors, TestOps,           TestHandlesAndDevices, TestAsync,      TestShapeInference,
      TestGraphs,  TestCustomDevices, TestStrings,           TestAttributes, TestGraphProperties,
      TestTracing,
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
