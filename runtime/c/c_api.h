/* Device lists, graphs and functions. One thread at a time may use a graph. */
#pragma once

#include "tf_status.h"
#include "tf_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* This library's own version. */
const char* TF_Version(void);

typedef struct TF_DeviceList TF_DeviceList;

void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);

typedef struct TF_Graph TF_Graph;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Operation TF_Operation; /* its graph owns it */

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

TF_Graph* TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph* graph);

/* TF_FinishOperation reports any fault of these calls, and deletes the description. */
TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type,
                                         const char* oper_name);
void TF_SetDevice(TF_OperationDescription* desc, const char* device);
void TF_AddInput(TF_OperationDescription* desc, TF_Output input);
void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs);
void TF_SetAttrBool(TF_OperationDescription* desc, const char* attr_name, unsigned char value);
void TF_SetAttrInt(TF_OperationDescription* desc, const char* attr_name, int64_t value);
void TF_SetAttrType(TF_OperationDescription* desc, const char* attr_name, TF_DataType value);
void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* attr_name,
                        const TF_DataType* values, int num_values);
void TF_SetAttrShape(TF_OperationDescription* desc, const char* attr_name, const int64_t* dims,
                     int num_dims);
void TF_SetAttrTensor(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* value,
                      TF_Status* status);

/* Infers the outputs' types and shapes from what is known of the inputs. */
TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status);

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* oper_name);
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* pos);
void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* op, const char* device);

/* For NULL, or an index that the operation lacks, these give 0 or NULL. */
const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
const char* TF_OperationDevice(TF_Operation* oper);
int TF_OperationNumInputs(TF_Operation* oper);
int TF_OperationNumOutputs(TF_Operation* oper);
TF_Output TF_OperationInput(TF_Input oper_in);
TF_DataType TF_OperationInputType(TF_Input oper_in);
TF_DataType TF_OperationOutputType(TF_Output oper_out);

/* An unknown rank or dimension is -1. */
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status);

/* Adds to what is known, for the operations that are made from now on. */
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status);

typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions;

/* The body is `opers`, or with a `num_opers` of -1 every operation but those of `inputs`.
 * `output_names`, `opts` and `description` have no effect. The function outlives the graph. */
TF_Function* TF_GraphToFunction(const TF_Graph* fn_body, const char* fn_name,
                                unsigned char append_hash_to_fn_name, int num_opers,
                                const TF_Operation* const* opers, int ninputs,
                                const TF_Output* inputs, int noutputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* opts,
                                const char* description, TF_Status* status);
const char* TF_FunctionName(TF_Function* func);
void TF_DeleteFunction(TF_Function* func);

#ifdef __cplusplus
}
#endif
