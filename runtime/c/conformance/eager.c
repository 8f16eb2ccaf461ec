#include <stdio.h>
#include <string.h>

#include "support.h"

static void CountCall(void* data, size_t len, void* calls) {
  (void)data;
  (void)len;
  ++*(int*)calls;
}

void TestTensors(void) {
  _Alignas(64) int32_t values[] = {1, 2}; /* TensorFlow copies a buffer that is less aligned */
  int64_t dims[] = {2};
  int calls = 0;
  TF_Tensor* tensor = TF_NewTensor(TF_INT32, dims, 1, values, sizeof values, CountCall, &calls);
  ExpectNumber("a tensor's size", TF_TensorByteSize(tensor), 8);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  ExpectNumber("deallocations while a handle shares it", calls, 0);
  ExpectValue("that handle", handle, "int32[2] 1 2");
  ExpectNumber("deallocations afterwards", calls, 1);

  dims[0] = 3;
  tensor = TF_NewTensor(TF_INT32, dims, 1, values, sizeof values, CountCall, &calls);
  ExpectNumber("a tensor from too few bytes", tensor != NULL, 0);
  ExpectNumber("deallocations after that", calls, 2);

  char sizes[64] = "";
  for (TF_DataType dtype = TF_FLOAT; dtype <= TF_UINT64; ++dtype) {
    sprintf(sizes + strlen(sizes), "%zu ", TF_DataTypeSize(dtype));
  }
  Expect("the types' sizes", sizes, "4 8 4 1 2 1 0 8 8 1 1 1 4 2 2 2 2 16 2 0 0 4 8 ");

  TF_Buffer* buffer = TF_NewBufferFromString("bytes and more", 5);
  const TF_Buffer contents = TF_GetBuffer(buffer);
  Expect("a buffer", TextOf(Whole(&contents)), "bytes");
  TF_DeleteBuffer(buffer);
}

static void TestPlacement(const char* device, const char* expected) {
  TFE_Op* op = NewOp("Neg", "float[] 1", NULL, NULL);
  TFE_OpSetDevice(op, device, status);
  ExpectValue(device, Run(op), expected);
}

void TestHandlesAndDevices(void) {
  TF_DeviceList* devices = TFE_ContextListDevices(context, status);
  Expect("the first device", TF_DeviceListName(devices, 0, status), CPU);
  Expect("its type", TF_DeviceListType(devices, 0, status), "CPU");
  TF_DeviceListName(devices, TF_DeviceListCount(devices), status);
  ExpectCode("a device past the last", TF_INVALID_ARGUMENT);
  TF_DeleteDeviceList(devices);
  ExpectNumber("the policy", TFE_ContextGetDevicePlacementPolicy(context), 2);

  TestPlacement("CPU:0", "float[] -1");
  TestPlacement("/cpu:0", "float[] -1");
  TestPlacement("/job:localhost/device:CPU:*", "float[] -1");
  TestPlacement("/device:GPU:99", "code 3");
  TFE_Op* op = NewOp("Neg", "float[2,3] 1 2 3 4 5 6", NULL, NULL);
  TFE_OpSetDevice(op, "not a device", status);
  ExpectCode("a malformed device", TF_INVALID_ARGUMENT);
  TFE_OpSetDevice(op, CPU, status);
  Expect("the op's device", TFE_OpGetDevice(op, status), CPU);
  Expect("the op's name", TFE_OpGetName(op, status), "Neg");
  ExpectNumber("the op's inputs", TFE_OpGetFlatInputCount(op, status), 1);

  TFE_TensorHandle* handle = Run(op);
  Expect("a result's device", TFE_TensorHandleDeviceName(handle, status), CPU);
  Expect("its backing device", TFE_TensorHandleBackingDeviceName(handle, status), CPU);
  ExpectNumber("its type", TFE_TensorHandleDataType(handle), TF_FLOAT);
  ExpectNumber("its rank", TFE_TensorHandleNumDims(handle, status), 2);
  ExpectNumber("its columns", TFE_TensorHandleDim(handle, 1, status), 3);
  ExpectNumber("its elements", TFE_TensorHandleNumElements(handle, status), 6);
  ExpectValue("a copy to the CPU", TFE_TensorHandleCopyToDevice(handle, context, "CPU:0", status),
              "float[2,3] -1 -2 -3 -4 -5 -6");
  ExpectValue("a copy to nowhere", TFE_TensorHandleCopyToDevice(handle, context, "GPU:99", status),
              "code 3");
  TFE_TensorHandle* sharing = TFE_TensorHandleCopySharingTensor(handle, status);
  ExpectNumber("a copy shares its buffer",
               TFE_TensorHandleDevicePointer(sharing, status) ==
                   TFE_TensorHandleDevicePointer(handle, status),
               1);
  TFE_DeleteTensorHandle(handle);
  ExpectValue("and outlives it", sharing, "float[2,3] -1 -2 -3 -4 -5 -6");

  TFE_TensorHandleResolve(NULL, status);
  ExpectCode("resolving NULL", TF_INVALID_ARGUMENT);
  TFE_TensorHandleCopySharingTensor(NULL, status);
  ExpectCode("sharing NULL", TF_INVALID_ARGUMENT);
  TFE_TensorHandleBackingDeviceName(NULL, status);
  ExpectCode("the device of NULL", TF_INVALID_ARGUMENT);
}

void TestAsync(void) {
  TFE_TensorHandle* total = NewHandle("float[] 1");
  for (int i = 0; i < 10; ++i) {
    TFE_Op* op = NewOp("AddV2", NULL, NULL, NULL);
    TFE_OpAddInput(op, total, status);
    TFE_OpAddInput(op, total, status);
    TFE_DeleteTensorHandle(total);
    total = Run(op);
  }
  TFE_ContextAsyncWait(context, status);
  ExpectCode("waiting for a chain of ops", TF_OK);
  ExpectValue("its result", total, "float[] 1024");

  TFE_TensorHandle* failed = Run(NewOp("AddV2", "float[2] 1 2", "float[3] 1 2 3", NULL));
  ExpectCode("queueing an op that will fail", TF_OK);
  TFE_ContextAsyncWait(context, status);
  ExpectCode("waiting for it", TF_INVALID_ARGUMENT);
  ExpectValue("its result", failed, "code 3");
  ExpectValue("the next op", Run(NewOp("Neg", "float[] 1", NULL, NULL)), "float[] -1");
  TFE_ContextAsyncWait(context, status);
  ExpectCode("waiting again", TF_OK);
}
