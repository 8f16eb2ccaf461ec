#include <stdio.h>

#include "support.h"

/* `b` is a shape, or a tensor's text if its value is known. */
static const struct {
  const char *op, *a, *b, *flag, *expected;
} kCases[] = {
    {"Neg", "?", NULL, NULL, "?"},
    {"Relu", "[?,3]", NULL, NULL, "[?,3]"},
    {"AddV2", "[?,1,4]", "[3,?]", NULL, "[?,3,4]"},
    {"Mul", "[?,?]", "[1,5]", NULL, "[?,5]"},
    {"Sub", "?", "[2]", NULL, "?"},
    {"AddV2", "[2]", "[3]", NULL, "code 3"},
    {"ReluGrad", "[2,?]", "[?,3]", NULL, "[2,3]"},
    {"MatMul", "[3,?]", "[2,4]", NULL, "[3,4]"},
    {"MatMul", "?", "[4,2]", "transpose_b", "[?,4]"},
    {"MatMul", "[3,2]", "[3,4]", NULL, "code 3"},
    {"MatMul", "[3]", "?", NULL, "code 3"},
    {"Sum", "[2,?,4]", "int32[] -1", NULL, "[2,?]"},
    {"Sum", "[2,?,4]", "int32[1] 1", "keep_dims", "[2,1,4]"},
    {"Sum", "[2,3]", "[1]", "keep_dims", "[?,?]"},
    {"Sum", "[2,3]", "[1]", NULL, "?"},
    {"Sum", "?", "int32[] 0", NULL, "?"},
    {"Sum", "[2]", "int32[] 1", NULL, "code 3"},
    {"Reshape", "[2,6]", "int32[2] -1 4", NULL, "[3,4]"},
    {"Reshape", "[?,6]", "int32[2] -1 4", NULL, "[?,4]"},
    {"Reshape", "[?,6]", "int32[2] -1 6", NULL, "[?,6]"},
    {"Reshape", "?", "[3]", NULL, "[?,?,?]"},
    {"Reshape", "[2]", "[?]", NULL, "?"},
    {"Reshape", "[2,6]", "int32[1] 5", NULL, "code 3"},
    {"Shape", "[?,6]", NULL, NULL, "[2]"},
    {"Shape", "?", NULL, NULL, "[?]"},
    {"Less", "[?,1]", "[3]", NULL, "[?,3]"},
};

static void SetShape(TF_ShapeAndTypeList* list, int index, const char* text) {
  int64_t dims[8];
  const int rank = ParseShape(text, dims);
  if (rank < 0) TF_ShapeAndTypeListSetUnknownShape(list, index);
  if (rank >= 0) TF_ShapeAndTypeListSetShape(list, index, dims, rank);
}

static void ExpectInferred(const char* name, const char* a, const char* b, const char* flag,
                           const char* expected) {
  TFE_Op* op = NewOp(name, NULL, NULL, flag);
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  TF_Tensor* tensors[] = {NULL, b && *b == 'i' ? NewTensor(b) : NULL};
  TF_ShapeAndTypeList* inputs = TF_NewShapeAndTypeList(b ? 2 : 1);
  SetShape(inputs, 0, a);
  if (b) SetShape(inputs, 1, tensors[1] ? b + sizeof "int32" - 1 : b);

  TF_ShapeAndTypeList* outputs = NULL;
  TFE_InferShapes(op, inputs, tensors, NULL, NULL, &outputs, NULL, status);
  char what[128], code[16];
  sprintf(what, "the shape of %s(%s, %s)", name, a, b ? b : "");
  sprintf(code, "code %d", TF_GetCode(status));
  Expect(what, outputs ? ShapeText(outputs->items[0].dims, outputs->items[0].num_dims) : code,
         expected);
  if (outputs) TF_DeleteShapeAndTypeList(outputs);
  TF_DeleteShapeAndTypeList(inputs);
  TF_DeleteTensor(tensors[1]);
  TFE_DeleteOp(op);
}

void TestShapeInference(void) {
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    ExpectInferred(kCases[i].op, kCases[i].a, kCases[i].b, kCases[i].flag, kCases[i].expected);
  }
}
