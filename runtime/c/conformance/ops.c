#include <stdio.h>

#include "support.h"

#define MATRIX "float[2,3] 1 2 3 4 5 -6"

static const struct {
  const char *op, *a, *b, *flag, *expected;
} kCases[] = {
    {"Identity", "int32[2] 7 8", NULL, NULL, "int32[2] 7 8"},
    {"Add", "float[] 1", "float[] 0.5", NULL, "float[] 1.5"},
    {"AddV2", "float[2,1] 10 20", "float[3] 1 2 3", NULL, "float[2,3] 11 12 13 21 22 23"},
    {"AddV2", "int32[2] 2147483647 -5", "int32[] 1", NULL, "int32[2] -2147483648 -4"},
    {"AddV2", "float[2,1] 1 2", "float[0]", NULL, "float[2,0]"},
    {"AddV2", "float[2] 1 2", "float[3] 1 2 3", NULL, "code 3"},
    {"AddV2", "float[] 1", "int32[] 1", NULL, "code 3"},
    {"AddV2", "float[] 1", NULL, NULL, "code 3"},
    {"Sub", "int32[] 10", "int32[2] 1 20", NULL, "int32[2] 9 -10"},
    {"Mul", MATRIX, "float[2,1] 2 -1", NULL, "float[2,3] 2 4 6 -4 -5 6"},
    {"Neg", "float[3] 0 inf -2", NULL, NULL, "float[3] -0 -inf 2"},
    {"Neg", "int32[2] 3 -2147483648", NULL, NULL, "int32[2] -3 -2147483648"},
    {"Relu", "float[4] -1 2 -inf nan", NULL, NULL, "float[4] 0 2 0 nan"},
    {"Relu", "int32[2] -1 2", NULL, NULL, "int32[2] 0 2"},
    {"ReluGrad", "float[3] 1 2 3", "float[3] -1 0 1", NULL, "float[3] 0 0 3"},
    {"ReluGrad", "float[2] 1 2", "float[1] 1", NULL, "code 3"},
    {"MatMul", MATRIX, "float[3,1] 1 10 100", NULL, "float[2,1] 321 -546"},
    {"MatMul", MATRIX, MATRIX, "transpose_b", "float[2,2] 14 -4 -4 77"},
    {"MatMul", "int32[2,1] 1 2", "int32[2,2] 1 2 3 4", "transpose_a", "int32[1,2] 7 10"},
    {"MatMul", "float[1,0]", "float[0,2]", NULL, "float[1,2] 0 0"},
    {"MatMul", MATRIX, MATRIX, NULL, "code 3"},
    {"MatMul", MATRIX, "float[3] 1 2 3", NULL, "code 3"},
    {"Sum", MATRIX, "int32[] 0", NULL, "float[3] 5 7 -3"},
    {"Sum", MATRIX, "int32[1] -1", "keep_dims", "float[2,1] 6 3"},
    {"Sum", "int32[2,2] 1 2 3 4", "int32[2] 1 0", NULL, "int32[] 10"},
    {"Sum", "float[2] 1 2", "int32[0]", NULL, "float[2] 1 2"},
    {"Sum", "float[0,2]", "int32[] 0", NULL, "float[2] 0 0"},
    {"Sum", MATRIX, "int32[] 2", NULL, "code 3"},
    {"Sum", MATRIX, "int32[2] 0 -2", NULL, "code 3"},
    {"Sum", MATRIX, "float[] 0", NULL, "code 3"},
    {"Reshape", MATRIX, "int32[2] -1 2", NULL, "float[3,2] 1 2 3 4 5 -6"},
    {"Reshape", "int32[1,1] 5", "int32[0]", NULL, "int32[] 5"},
    {"Reshape", "float[0,6]", "int32[3] 0 -1 2", NULL, "float[0,3,2]"},
    {"Reshape", "float[0,6]", "int32[2] -1 2", NULL, "float[0,2]"},
    {"Reshape", MATRIX, "int32[2] 4 -1", NULL, "code 3"},
    {"Reshape", MATRIX, "int32[2] -1 -1", NULL, "code 3"},
    {"Reshape", MATRIX, "int32[2] -2 -3", NULL, "code 3"},
    {"Reshape", MATRIX, "int32[1,2] 3 2", NULL, "code 3"},
    {"Reshape", "string[2] a b", "int64[2] 2 1", NULL, "string[2,1] a b"},
    {"Identity", "uint8[2] 0 255", NULL, NULL, "uint8[2] 0 255"},
    {"AddV2", "int64[2] 9223372036854775807 1", "int64[] 1", NULL,
     "int64[2] -9223372036854775808 2"},
    {"AddV2", "double[] 0.1", "double[] 0.2", NULL, "double[] 0.30000000000000004"},
    {"AddV2", "bool[] 1", "bool[] 1", NULL, "code 3"},
    {"Relu", "int64[2] -4294967296 4294967296", NULL, NULL, "int64[2] 0 4294967296"},
    {"MatMul", "double[1,2] 1e15 1", "double[2,1] 1 1", NULL, "double[1,1] 1000000000000001"},
    {"MatMul", "int64[1,1] -3000000000", "int64[1,1] 3", NULL, "int64[1,1] -9000000000"},
    {"Sum", "int64[2] 4294967296 -1", "int64[] -1", NULL, "int64[] 4294967295"},
    {"Equal", "float[3] 0 nan 1", "float[3] -0 nan 2", NULL, "bool[3] 1 0 0"},
    {"Equal", "bool[2] 0 1", "bool[] 1", NULL, "bool[2] 0 1"},
    {"Less", "int64[2,1] -1 5", "int64[2] 0 5", NULL, "bool[2,2] 1 1 0 0"},
    {"Less", "bool[] 0", "bool[] 1", NULL, "code 3"},
    {"LogicalAnd", "bool[2,1] 0 1", "bool[2] 0 1", NULL, "bool[2,2] 0 0 0 1"},
    {"LogicalOr", "bool[2,1] 0 1", "bool[2] 0 1", NULL, "bool[2,2] 0 1 1 1"},
    {"LogicalNot", "bool[2] 0 1", NULL, NULL, "bool[2] 1 0"},
    {"LogicalNot", "int32[] 1", NULL, NULL, "code 3"},
    {"Fill", "int64[2] 2 1", "double[] 0.5", NULL, "double[2,1] 0.5 0.5"},
    {"Fill", "int32[0]", "bool[] 1", NULL, "bool[] 1"},
    {"Fill", "int32[] 2", "int32[] 7", NULL, "int32[2] 7 7"},
    {"Fill", "int32[2] 0 3", "float[] 1", NULL, "float[0,3]"},
    {"Fill", "int32[1] -1", "float[] 1", NULL, "code 3"},
    {"Fill", "int32[1] 2", "float[2] 1 2", NULL, "code 3"},
    {"Shape", MATRIX, NULL, NULL, "int32[2] 2 3"},
    {"Shape", "string[] a", NULL, NULL, "int32[0]"},
};

static void TestIdentityN(int room, TF_Code expected) {
  TFE_TensorHandle* inputs[] = {NewHandle("float[] 1"), NewHandle("int32[1] 2")};
  TFE_TensorHandle* outputs[3];
  TFE_Op* op = NewOp("IdentityN", NULL, NULL, NULL);
  TFE_OpAddInputList(op, inputs, 2, status);
  TFE_Execute(op, outputs, &room, status);
  ExpectCode("IdentityN", expected);
  if (TF_GetCode(status) == TF_OK) {
    ExpectNumber("its outputs", room, 2);
    ExpectValue("the first", outputs[0], "float[] 1");
    ExpectValue("the second", outputs[1], "int32[1] 2");
  }
  TFE_DeleteOp(op);
  TFE_DeleteTensorHandle(inputs[0]);
  TFE_DeleteTensorHandle(inputs[1]);
}

void TestOps(void) {
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    char what[160];
    sprintf(what, "%s(%s, %s)", kCases[i].op, kCases[i].a, kCases[i].b ? kCases[i].b : "");
    TFE_Op* op = NewOp(kCases[i].op, kCases[i].a, kCases[i].b, kCases[i].flag);
    ExpectValue(what, Run(op), kCases[i].expected);
  }
  TestIdentityN(3, TF_OK);
  TestIdentityN(1, TF_INVALID_ARGUMENT);

  TFE_Op* op = NewOp("Neg", NULL, NULL, NULL);
  TFE_TensorHandle* input = NewHandle("float[] 1");
  TFE_OpSetAttrType(op, "T", TF_INT32);
  TFE_OpAddInput(op, input, status);
  TFE_DeleteTensorHandle(input);
  ExpectValue("an input that is not a T", Run(op), "code 3");
  op = NewOp("Fill", "int64[1] 1", "float[] 2", NULL);
  TFE_OpSetAttrType(op, "index_type", TF_INT32);
  ExpectValue("a type that is set after its input", Run(op), "float[1] 2");
  op = NewOp("Shape", "bool[1] 0", NULL, NULL);
  TFE_OpSetAttrType(op, "out_type", TF_INT64);
  ExpectValue("a shape as int64", Run(op), "int64[1] 1");
  TFE_NewOp(context, "NoSuchOp", status);
  ExpectCode("an unknown op", TF_NOT_FOUND);
}
