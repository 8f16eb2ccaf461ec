/* One C program that passes with this library and with TensorFlow's. It prints all that it sees. */
#pragma once

#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/extensions/grappler_item.h"

#define CPU "/job:localhost/replica:0/task:0/device:CPU:0"

extern TF_Status* status;
extern TFE_Context* context;

void Expect(const char* what, const char* seen, const char* expected);
void ExpectNumber(const char* what, int64_t seen, int64_t expected);
void ExpectCode(const char* what, TF_Code expected);

/* Takes over the handle, and describes it as "float[2] 1 2" or as "code 3". */
void ExpectValue(const char* what, TFE_TensorHandle* handle, const char* expected);

/* As "[2,?]", or "?" for an unknown rank. The text lasts until the next call. */
const char* ShapeText(const int64_t* dims, int num_dims);

/* From text such as "float[2,1] 5 6" or "int32[] 7". A string is one word. */
TF_Tensor* NewTensor(const char* text);
TFE_TensorHandle* NewHandle(const char* text);

/* From "[2,?]" or "?". Returns the rank. */
int ParseShape(const char* text, int64_t* dims);

/* An op on the CPU. Either input can be NULL, and so can `flag`, a bool attribute to set. */
TFE_Op* NewOp(const char* name, const char* a, const char* b, const char* flag);

/* Takes over the op, and gives its one output or NULL. */
TFE_TensorHandle* Run(TFE_Op* op);

TFE_Context* NewContext(unsigned char is_async);

/* These add to `graph`. The second input can be kNone. */
extern TF_Graph* graph;
extern const TF_Output kNone;
TF_Output Placeholder(const char* name, TF_DataType dtype, const char* shape);
TF_Output Constant(const char* name, const char* text);
TF_Output Apply(const char* op, const char* name, TF_Output a, TF_Output b);

/* Part of a serialized protocol buffer. `bytes` is NULL if it is absent or a number. */
typedef struct {
  const unsigned char* bytes;
  int64_t number; /* or the length of the bytes */
} Field;

Field Whole(const TF_Buffer* buffer);

/* The field of that number. For a repeated one, `skip` is the index. */
Field FieldOf(Field message, int number, int skip);

/* Among the repeated messages of that number, the one whose first field is `key`. */
Field Named(Field message, int number, const char* key);

/* The text lasts until the next call. */
const char* TextOf(Field field);
const char* ShapeTextOf(Field shape);

void TestTensors(void);
void TestOps(void);
void TestHandlesAndDevices(void);
void TestAsync(void);
void TestShapeInference(void);
void TestStrings(void);
void TestAttributes(void);
void TestGraphs(void);
void TestGraphProperties(void);
void TestTracing(void);
void TestCustomDevices(void);
