/* Each kind of attribute. A name that starts with _ suits any op. */
#include <string.h>

#include "support.h"

static const void* const kWords[] = {"one", "three"};
static const size_t kLengths[] = {3, 2};
static const int64_t kDims[] = {2, -1};
static const int kRanks[] = {2, -1};

static void TestOnAnOp(void) {
  TFE_Op* op = NewOp("Neg", "float[] 1", NULL, NULL);
  TFE_OpSetAttrFloat(op, "_float", 0.5f);
  TFE_OpSetAttrShape(op, "_shape", kDims, 2, status);
  ExpectCode("a shape", TF_OK);
  TFE_OpSetAttrShapeList(op, "_shapes", (const int64_t*[]){kDims, NULL}, kRanks, 2, status);
  ExpectCode("a list of shapes", TF_OK);
  TFE_OpSetAttrStringList(op, "_strings", kWords, kLengths, 2);
  TFE_OpSetAttrIntList(op, "_ints", kDims, 2);
  TFE_OpSetAttrFloatList(op, "_floats", (float[]){1, 2}, 2);
  TFE_OpSetAttrBoolList(op, "_bools", (unsigned char[]){1, 0}, 2);
  ExpectValue("an op with every kind of attribute", Run(op), "float[] -1");

  op = NewOp("Sum", "float[1] 1", "int32[] 0", NULL);
  TFE_OpSetAttrFloat(op, "keep_dims", 1);
  ExpectValue("an attribute of the wrong kind", Run(op), "code 3");
}

static TF_Operation* NodeWithEveryKind(void) {
  TF_OperationDescription* desc = TF_NewOperation(graph, "Neg", "negated");
  TF_AddInput(desc, Placeholder("x", TF_DOUBLE, "?"));
  TF_SetAttrString(desc, "_string", "words", 4);
  TF_SetAttrInt(desc, "_int", -300);
  TF_SetAttrFloat(desc, "_float", 0.5f);
  TF_SetAttrShape(desc, "_shape", kDims, 2);
  TF_SetAttrShapeList(desc, "_shapes", (const int64_t*[]){kDims, NULL}, kRanks, 2);
  TF_SetAttrStringList(desc, "_strings", kWords, kLengths, 2);
  TF_SetAttrIntList(desc, "_ints", (int64_t[]){'a', 'b'}, 2);
  TF_SetAttrFloatList(desc, "_floats", (float[]){1, 2}, 2);
  TF_SetAttrBoolList(desc, "_bools", (unsigned char[]){1, 0}, 2);
  return TF_FinishOperation(desc, status);
}

/* `kind` is the number of an AttrValue's field, and 1 is that of its list. */
static Field Attribute(Field node, const char* name, int kind) {
  return FieldOf(FieldOf(Named(node, /*attr*/ 5, name), /*value*/ 2, 0), kind, 0);
}

static void ExpectBytes(const char* what, Field field, const void* expected, int64_t size) {
  ExpectNumber(what, field.number == size && memcmp(field.bytes, expected, size) == 0, 1);
}

void TestAttributes(void) {
  TestOnAnOp();
  graph = TF_NewGraph();
  TF_Buffer* buffer = TF_NewBuffer();
  TF_Operation* operation = NodeWithEveryKind();
  TF_OperationToNodeDef(operation, buffer, status);
  const Field node = Whole(buffer);
  ExpectNumber("an inferred type", Attribute(node, "T", 6).number, TF_DOUBLE);
  Expect("a string", TextOf(Attribute(node, "_string", 2)), "word");
  ExpectNumber("an int", Attribute(node, "_int", 3).number, -300);
  ExpectBytes("a float", Attribute(node, "_float", 4), &(float){0.5f}, 4);
  Expect("a shape", ShapeTextOf(Attribute(node, "_shape", 7)), "[2,?]");
  Expect("a second shape", ShapeTextOf(FieldOf(Attribute(node, "_shapes", 1), 7, 1)), "?");
  Expect("a second string", TextOf(FieldOf(Attribute(node, "_strings", 1), 2, 1)), "th");
  ExpectBytes("ints", FieldOf(Attribute(node, "_ints", 1), 3, 0), "ab", 2);
  ExpectBytes("floats", FieldOf(Attribute(node, "_floats", 1), 4, 0), (float[]){1, 2}, 8);
  ExpectBytes("bools", FieldOf(Attribute(node, "_bools", 1), 5, 0), "\1", 2);
  TF_OperationToNodeDef(operation, buffer, status);
  ExpectCode("a buffer that is not empty", TF_INVALID_ARGUMENT);
  TF_DeleteBuffer(buffer);
  TF_DeleteGraph(graph);
}
