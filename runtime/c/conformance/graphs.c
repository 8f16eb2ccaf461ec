#include <string.h>

#include "support.h"

TF_Graph* graph;
const TF_Output kNone = {NULL, 0};

static TF_Output Finish(TF_OperationDescription* description) {
  return (TF_Output){TF_FinishOperation(description, status), 0};
}

TF_Output Placeholder(const char* name, TF_DataType dtype, const char* shape) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  int64_t dims[8];
  const int rank = ParseShape(shape, dims);
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return Finish(description);
}

TF_Output Constant(const char* name, const char* text) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  TF_Tensor* value = NewTensor(text);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, status);
  TF_DeleteTensor(value);
  return Finish(description);
}

TF_Output Apply(const char* op, const char* name, TF_Output a, TF_Output b) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_SetDevice(description, "/device:CPU:0");
  TF_AddInput(description, a);
  if (b.oper) TF_AddInput(description, b);
  return Finish(description);
}

static void ExpectShape(TF_Output output, const char* expected) {
  int64_t dims[8];
  const int rank = TF_GraphGetTensorNumDims(graph, output, status);
  TF_GraphGetTensorShape(graph, output, dims, rank, status);
  Expect(TF_OperationName(output.oper), ShapeText(dims, rank), expected);
}

static TF_Function* ToFunction(const char* name, int append_hash, TF_Output input,
                               TF_Output output) {
  return TF_GraphToFunction(graph, name, append_hash, -1, NULL, 1, &input, 1, &output, NULL, NULL,
                            NULL, status);
}

static void TestFaults(TF_Output x, TF_Output weights) {
  Apply("NoSuchOp", "unknown", x, kNone);
  ExpectCode("an unknown op in a graph", TF_INVALID_ARGUMENT);
  Apply("Neg", "x", x, kNone);
  ExpectCode("a name that is taken", TF_INVALID_ARGUMENT);
  Apply("MatMul", "misfit", weights, weights);
  ExpectCode("shapes that do not fit", TF_INVALID_ARGUMENT);
  Apply("AddV2", "mixed", x, Constant("integer", "int32[] 1"));
  ExpectCode("types that do not fit", TF_INVALID_ARGUMENT);
  TF_GraphGetTensorShape(graph, x, (int64_t[3]){0}, 3, status);
  ExpectCode("asking with the wrong rank", TF_INVALID_ARGUMENT);

  const TF_Output twice[] = {x, x};
  TF_GraphToFunction(graph, "Twice", 0, -1, NULL, 2, twice, 1, &x, NULL, NULL, NULL, status);
  ExpectCode("one input twice", TF_INVALID_ARGUMENT);
  const TF_Output product = {TF_GraphOperationByName(graph, "product"), 0};
  const TF_Operation* body[] = {product.oper};
  TF_GraphToFunction(graph, "Part", 0, 1, body, 1, &x, 1, &product, NULL, NULL, NULL, status);
  ExpectCode("a body that lacks an input", TF_INVALID_ARGUMENT);
}

static void TestKnowingMore(void) {
  const TF_Output vague = Placeholder("vague", TF_INT32, "?");
  ExpectShape(vague, "?");
  TF_GraphSetTensorShape(graph, vague, (int64_t[]){2, -1}, 2, status);
  TF_GraphSetTensorShape(graph, vague, (int64_t[]){-1, 3}, 2, status);
  ExpectShape(Apply("Reshape", "flat", vague, Constant("rest", "int32[1] -1")), "[6]");
  const TF_Output sizes = Apply("Shape", "sizes", Placeholder("like", TF_BOOL, "[?,2]"), kNone);
  ExpectShape(Apply("Reshape", "alike", vague, sizes), "[3,2]");
  ExpectShape(Apply("Fill", "filled", sizes, Constant("half", "double[] 0.5")), "[?,2]");
  TF_GraphSetTensorShape(graph, vague, (int64_t[]){2, 4}, 2, status);
  ExpectCode("a shape that contradicts", TF_INVALID_ARGUMENT);
}

static void TestRequestedDevice(TF_Output x) {
  const TF_Output negated = Apply("Neg", "negated", x, kNone);
  const char* devices[] = {"/job:localhost", "/device:GPU:99"};
  for (int i = 0; i < 2; ++i) {
    TF_SetRequestedDevice(graph, negated.oper, devices[i]);
    TF_Function* function =
        TF_GraphToFunction(graph, "Placed", 1, 1, (const TF_Operation*[]){negated.oper}, 1, &x, 1,
                           &negated, NULL, NULL, NULL, status);
    TFE_ContextAddFunction(context, function, status);
    ExpectValue(devices[i], Run(NewOp(TF_FunctionName(function), "float[1,2] 1 2", NULL, NULL)),
                i == 0 ? "float[1,2] -1 -2" : "code 3");
    TF_DeleteFunction(function);
  }
}

static void TestCalls(TF_Function* layer, TF_Function* other) {
  TFE_ContextAddFunction(context, layer, status);
  ExpectNumber("the context has it", TFE_ContextHasFunction(context, "Layer"), 1);
  TFE_ContextAddFunction(context, other, status);
  ExpectCode("another function of that name", TF_INVALID_ARGUMENT);
  ExpectValue("a call", Run(NewOp("Layer", "float[2,2] 1 2 3 -4", NULL, NULL)), "float[2] 13 5");
  ExpectValue("a call with an int32", Run(NewOp("Layer", "int32[1,2] 1 2", NULL, NULL)), "code 3");
  ExpectValue("a call with no input", Run(NewOp("Layer", NULL, NULL, NULL)), "code 3");

  TFE_CancellationManager* manager = TFE_NewCancellationManager();
  TFE_Op* op = NewOp("Layer", "float[1,2] 1 2", NULL, NULL);
  TFE_OpSetCancellationManager(op, manager, status);
  ExpectNumber("cancelled at first", TFE_CancellationManagerIsCancelled(manager), 0);
  TFE_CancellationManagerStartCancel(manager);
  ExpectNumber("cancelled now", TFE_CancellationManagerIsCancelled(manager), 1);
  ExpectValue("a cancelled call", Run(op), "code 1");
  TFE_DeleteCancellationManager(manager);

  TFE_ContextRemoveFunction(context, "Layer", status);
  ExpectNumber("the context still has it", TFE_ContextHasFunction(context, "Layer"), 0);
  TFE_ContextRemoveFunction(context, "Layer", status);
  ExpectCode("removing it again", TF_INVALID_ARGUMENT);
}

void TestGraphs(void) {
  graph = TF_NewGraph();
  const TF_Output x = Placeholder("x", TF_FLOAT, "[?,2]");
  const TF_Output weights = Constant("weights", "float[2,3] 1 2 -1 1 1 2");
  const TF_Output product = Apply("MatMul", "product", x, weights);
  const TF_Output rectified = Apply("Relu", "rectified", product, kNone);
  const TF_Output axis = Apply("Identity", "axis", Constant("one", "int32[] 1"), kNone);
  const TF_Output total = Apply("Sum", "total", rectified, axis);
  const TF_Output y = Apply("AddV2", "y", total, Constant("bias", "float[] 3"));
  ExpectShape(rectified, "[?,3]");
  ExpectShape(y, "[?]");

  Expect("an operation's op", TF_OperationOpType(total.oper), "Sum");
  Expect("its device", TF_OperationDevice(total.oper), "/device:CPU:0");
  TF_SetRequestedDevice(graph, total.oper, CPU);
  Expect("its new device", TF_OperationDevice(total.oper), CPU);
  ExpectNumber("its inputs", TF_OperationNumInputs(total.oper), 2);
  ExpectNumber("its outputs", TF_OperationNumOutputs(total.oper), 1);
  ExpectNumber("its output's type", TF_OperationOutputType(total), TF_FLOAT);
  ExpectNumber("its axis's type", TF_OperationInputType((TF_Input){total.oper, 1}), TF_INT32);
  Expect("its input", TF_OperationName(TF_OperationInput((TF_Input){total.oper, 0}).oper),
         "rectified");
  int count = 0;
  for (size_t position = 0; TF_GraphNextOperation(graph, &position);) ++count;
  ExpectNumber("the operations", count, 9);

  TF_Function* layer = ToFunction("Layer", 0, x, y);
  TF_Function* other = ToFunction("Layer", 0, x, product);
  TF_Function* hashed = ToFunction("Layer", 1, x, y);
  Expect("a function's name", TF_FunctionName(layer), "Layer");
  ExpectNumber("a hash follows it", strncmp(TF_FunctionName(hashed), "Layer_", 6), 0);
  TestFaults(x, weights);
  TestKnowingMore();
  TestRequestedDevice(x);
  TF_DeleteGraph(graph);
  TestCalls(layer, other);
  TF_DeleteFunction(layer);
  TF_DeleteFunction(other);
  TF_DeleteFunction(hashed);
}
