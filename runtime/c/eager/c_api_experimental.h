/* Async mode, cancellation and custom devices. */
#pragma once

#include <stdbool.h>

#include "c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for all queued ops, and reports and clears the first error among them. */
void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status);

typedef struct TFE_CancellationManager TFE_CancellationManager;

TFE_CancellationManager* TFE_NewCancellationManager(void);
void TFE_DeleteCancellationManager(TFE_CancellationManager* manager);
bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager* manager);

/* Each of its ops that has not started fails with TF_CANCELLED. Any thread may call this. */
void TFE_CancellationManagerStartCancel(TFE_CancellationManager* manager);
void TFE_OpSetCancellationManager(TFE_Op* op, TFE_CancellationManager* manager, TF_Status* status);

/* For passing an op on. The op owns its attributes, and keeps those that it already has. */
typedef struct TFE_OpAttrs TFE_OpAttrs;
const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op);
void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* attrs);

#define TFE_CUSTOM_DEVICE_VERSION 4

/* TensorFlow's structs have defaults, which only C++ can express. */
#ifdef __cplusplus
#define TFE_DEFAULT_(value) = value
#else
#define TFE_DEFAULT_(value)
#endif

/* clang-format off */
typedef struct TFE_CustomDevice {
  int version TFE_DEFAULT_(TFE_CUSTOM_DEVICE_VERSION);
  TFE_TensorHandle* (*copy_tensor_to_device)(TFE_Context* context, TFE_TensorHandle* tensor,
                                             TF_Status* status, void* device_info);
  TFE_TensorHandle* (*copy_tensor_from_device)(TFE_Context* context, TFE_TensorHandle* tensor,
                                               const char* target_device_name, TF_Status* status,
                                               void* device_info);
  /* As TFE_Execute. */
  void (*execute)(const TFE_Op* op, int* num_outputs, TFE_TensorHandle** outputs, TF_Status* status,
                  void* device_info);
  void (*delete_device)(void* device_info);
  /* Never called: this library has no packed handles. */
  TFE_TensorHandle* (*pack)(TFE_Context* context, TFE_TensorHandle** handles, int num_handles,
                            TF_Status* status, void* device_info) TFE_DEFAULT_(nullptr);
  /* Optional: whether to take an op that names no device but has an input on this one. */
  bool (*shall_pin_to_this_device)(const TFE_Op* op, TF_Status* status) TFE_DEFAULT_(nullptr);
} TFE_CustomDevice;

/* `device_name` is whole, and an op that asks for the device must spell it the same.
 * `delete_device` is called when the context is deleted, or at once on any failure but a wrong
 * version. */
void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice device,
                              const char* device_name, void* device_info, TF_Status* status);
bool TFE_IsCustomDevice(TFE_Context* context, const char* device_name);

/* `num_dims` and `dim` are called only when a caller asks for what they give, so they may wait. */
typedef struct TFE_CustomDeviceTensorHandleMethods {
  int version TFE_DEFAULT_(TFE_CUSTOM_DEVICE_VERSION);
  int (*num_dims)(void* data, TF_Status* status);
  int64_t (*dim)(void* data, int dim_index, TF_Status* status);
  void (*deallocator)(void* data);
  /* Never called. */
  TF_Buffer* (*summarize)(void* data, TF_Status* status) TFE_DEFAULT_(nullptr);
} TFE_CustomDeviceTensorHandle;

/* clang-format on */
#undef TFE_DEFAULT_

/* Takes over `data`, also on any failure but a wrong version. */
TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context, const char* device_name,
                                                  TF_DataType dtype, void* data,
                                                  TFE_CustomDeviceTensorHandle methods,
                                                  TF_Status* status);

/* That `data`, or for a physical device its buffer. */
void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status);

#ifdef __cplusplus
}
#endif
