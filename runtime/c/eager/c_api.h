/* Running ops one at a time. The caller deletes what it is handed, in any order. Deleting NULL is
 * fine. Threads may share contexts and handles, but not an op. */
#pragma once

#include "../c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_Op TFE_Op;

/* What happens to an input that is not on its op's device. */
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT = 0,        /* the op fails */
  TFE_DEVICE_PLACEMENT_WARN = 1,            /* it is copied, with a line on standard error */
  TFE_DEVICE_PLACEMENT_SILENT = 2,          /* it is copied; the default */
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 = 3 /* an int32 is copied, and else the op fails */
} TFE_ContextDevicePlacementPolicy;

TFE_ContextOptions* TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions* options);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy);

/* TFE_Execute then checks types and devices, queues the op and returns. Any other error comes from
 * the outputs and from TFE_ContextAsyncWait, and until that call it fails all later ops too. */
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable);

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
void TFE_DeleteContext(TFE_Context* context);
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context);

/* The physical devices, with the CPU first. */
TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);

/* TFE_NewOp then takes the function's name. Each addition needs a removal of its own. */
void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status);
void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status);
unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name);

/* The handle shares the tensor's elements, and may outlive it. */
TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);

/* These wait for an async op. */
int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int dim_index, TF_Status* status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);

/* The device of the op that made it, and the one whose memory it is in. A function's result can
 * have two different ones. */
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status);

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device_name, TF_Status* status);

/* The handle's value in host memory. It can share the elements, so do not change them. */
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function_name, TF_Status* status);
void TFE_DeleteOp(TFE_Op* op);
const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status);

/* A whole name, or a part such as "GPU:0". With none, an op goes to the custom device of its
 * inputs, else to the first accelerator, else to the CPU. Only the CPU takes an op with a type that
 * has no kernels, such as TF_STRING. */
void TFE_OpSetDevice(TFE_Op* op, const char* device_name, TF_Status* status);
const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status);

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status);
int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status);

/* The op owns the result. */
TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status);

/* An attribute that the op does not have is ignored, and so is the type of an input that has been
 * added already. Where there is no status, TFE_Execute reports any fault. */
void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value);
void TFE_OpSetAttrInt(TFE_Op* op, const char* attr_name, int64_t value);
void TFE_OpSetAttrFloat(TFE_Op* op, const char* attr_name, float value);
void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value);
void TFE_OpSetAttrString(TFE_Op* op, const char* attr_name, const void* value, size_t length);
void TFE_OpSetAttrShape(TFE_Op* op, const char* attr_name, const int64_t* dims, int num_dims,
                        TF_Status* status);
void TFE_OpSetAttrTensor(TFE_Op* op, const char* attr_name, TF_Tensor* value, TF_Status* status);
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* attr_name, const unsigned char* values,
                           int num_values);
void TFE_OpSetAttrIntList(TFE_Op* op, const char* attr_name, const int64_t* values, int num_values);
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* attr_name, const float* values, int num_values);
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* attr_name, const TF_DataType* values,
                           int num_values);
void TFE_OpSetAttrStringList(TFE_Op* op, const char* attr_name, const void* const* values,
                             const size_t* lengths, int num_values);
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* attr_name, const int64_t** dims,
                            const int* num_dims, int num_values, TF_Status* status);

/* `*num_retvals` is the room in `retvals` before the call, and the number of outputs after it. */
void TFE_Execute(TFE_Op* op, TFE_TensorHandle** retvals, int* num_retvals, TF_Status* status);

#ifdef __cplusplus
}
#endif
