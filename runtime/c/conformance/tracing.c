/* What a node keeps when its graph becomes a function. */
#include "support.h"

/* The FullTypeDef of TFT_PRODUCT[TFT_TENSOR[TFT_FLOAT]]. */
#define FULL_TYPE "\x08\x03\x12\x08\x08\xe8\x07\x12\x03\x08\xd2\x01"

static void ExpectNode(Field node, const char* op, const char* device, int has_full_type) {
  Expect("a node's op", TextOf(FieldOf(node, 2, 0)), op);
  Expect("its device", TextOf(FieldOf(node, 4, 0)), device);
  const Field full_type = FieldOf(node, /*experimental_type*/ 7, 0);
  const Field tensor = FieldOf(full_type, /*args*/ 2, 0);
  ExpectNumber("its full type", FieldOf(full_type, /*type_id*/ 1, 0).number, has_full_type ? 3 : 0);
  ExpectNumber("its elements", FieldOf(FieldOf(tensor, 2, 0), 1, 0).number,
               has_full_type ? 210 : 0);
}

static void TestFunctionDef(TF_Function* function) {
  TF_Buffer* buffer = TF_NewBuffer();
  TF_FunctionToFunctionDef(function, buffer, status);
  const Field definition = Whole(buffer), signature = FieldOf(definition, 1, 0);
  Expect("the function's name", TextOf(FieldOf(signature, 1, 0)), "Traced");
  ExpectNumber("its input's type", FieldOf(FieldOf(signature, 2, 0), 3, 0).number, TF_FLOAT);
  ExpectNumber("its output's type", FieldOf(Named(signature, 3, "answer"), 3, 0).number, TF_BOOL);
  Expect("its result", TextOf(FieldOf(Named(definition, 4, "answer"), 2, 0)), "less:z:0");
  ExpectNode(Named(definition, /*node_def*/ 3, "rectified"), "Relu", CPU, 1);
  const Field less = Named(definition, 3, "less");
  ExpectNode(less, "Less", "/device:CPU:0", 0);
  Expect("its second input", TextOf(FieldOf(less, 3, 1)), "rectified:activations:0");
  TF_DeleteBuffer(buffer);
}

void TestTracing(void) {
  graph = TF_NewGraph();
  const TF_Output x = Placeholder("x", TF_FLOAT, "?");
  const TF_Output rectified = Apply("Relu", "rectified", x, kNone);
  const TF_Output less = Apply("Less", "less", x, rectified);
  TF_SetRequestedDevice(graph, rectified.oper, CPU);
  TF_SetFullType(graph, rectified.oper, &(TF_Buffer){FULL_TYPE, sizeof FULL_TYPE - 1, NULL});

  TF_Buffer* buffer = TF_NewBuffer();
  TF_OperationToNodeDef(rectified.oper, buffer, status);
  ExpectNode(Whole(buffer), "Relu", CPU, 1);
  Expect("its input", TextOf(FieldOf(Whole(buffer), 3, 0)), "x");
  TF_DeleteBuffer(buffer);

  TF_Function* function = TF_GraphToFunction(graph, "Traced", 0, -1, NULL, 1, &x, 1, &less,
                                             (const char*[]){"answer"}, NULL, NULL, status);
  TF_DeleteGraph(graph);
  TestFunctionDef(function);
  TFE_ContextAddFunction(context, function, status);
  ExpectValue("a call", Run(NewOp("Traced", "float[2] -1 1", NULL, NULL)), "bool[2] 1 0");
  TF_DeleteFunction(function);
}
