#include <string.h>

#include "support.h"

static const struct {
  const char* input;
  int64_t summarize;
  const char* expected;
} kCases[] = {
    {"float[5] 1 0.1234567 1e10 -inf -nan", 3, "string[] <[1 0.123456702 1e+10 -inf -nan]>"},
    {"double[3] 0.1234567891 1234567 -0", 3, "string[] <[0.1234567891 1234567 -0]>"},
    {"int64[7] 1 2 3 4 5 6 7", 3, "string[] <[1 2 3 ... 5 6 7]>"},
    {"int32[7] 1 2 3 4 5 6 7", -1, "string[] <[1 2 3 4 5 6 7]>"},
    {"int32[2] 1 2", 0, "string[] <[ ...]>"},
    {"int32[3,3] 1 2 3 4 5 6 7 8 9", 1, "string[] <[[1 ... 3]\n ...\n [7 ... 9]]>"},
    {"uint8[2,2,1] 1 2 3 255", 3, "string[] <[[[1]\n  [2]]\n\n [[3]\n  [255]]]>"},
    {"bool[2] 1 0", 3, "string[] <[1 0]>"},
    {"float[] 2.5", 3, "string[] <2.5>"},
    {"float[2,0]", 3, "string[] <[\n ...]>"},
    {"float[0]", 3, "string[] <[]>"},
    {"string[] a\"b", 3, "string[] <\"a\\\"b\">"},
    {"string[2] a\"b\n \xc3\xa9\x01", 3, "string[] <[\"a\\\"b\\n\" \"\xc3\xa9\\001\"]>"},
};

static TFE_Op* Format(TFE_TensorHandle* input, const char* template, int64_t summarize) {
  TFE_Op* op = NewOp("StringFormat", NULL, NULL, NULL);
  TFE_OpAddInputList(op, &input, 1, status);
  TFE_DeleteTensorHandle(input);
  TFE_OpSetAttrString(op, "template", template, strlen(template));
  TFE_OpSetAttrString(op, "placeholder", "{}", 2);
  TFE_OpSetAttrInt(op, "summarize", summarize);
  return op;
}

/* A string that is too long to be inside its element is the tensor's to free. */
static void TestLongString(void) {
  const char* text = "more than twenty-two bytes of text";
  TF_Tensor* tensor = TF_AllocateTensor(TF_STRING, NULL, 0, sizeof(TF_TString));
  TF_TString string;
  TF_TString_Init(&string);
  TF_TString_Copy(&string, text, strlen(text));
  memcpy(TF_TensorData(tensor), &string, sizeof string);
  ExpectNumber("a string's size", TF_TString_GetSize(&string), 34);
  ExpectNumber("its first word", string.words[0], 34 << 2 | 1);
  ExpectValue("a long string", Run(Format(TFE_NewTensorHandle(tensor, status), "{}!", 3)),
              "string[] \"more than twenty-two bytes of text\"!");
  TF_DeleteTensor(tensor);
}

void TestStrings(void) {
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    TFE_Op* op = Format(NewHandle(kCases[i].input), "<{}>", kCases[i].summarize);
    ExpectValue(kCases[i].input, Run(op), kCases[i].expected);
  }
  ExpectValue("a placeholder too many", Run(Format(NewHandle("int32[] 1"), "{}{}", 3)), "code 3");
  TestLongString();
}
