/* Dense, row-major arrays in host memory. */
#pragma once

#include <stdint.h>

#include "tf_datatype.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Tensor TF_Tensor;

/* Takes over `data`, and calls `deallocator` once nothing uses it, also on failure.
 * Returns NULL if the type or shape is invalid, or `len` is too small for them. */
TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                        size_t len, void (*deallocator)(void* data, size_t len, void* arg),
                        void* deallocator_arg);

/* Returns NULL where TF_NewTensor would, or if memory runs out. */
TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t len);

void TF_DeleteTensor(TF_Tensor* tensor);

/* For NULL, or a dimension that the tensor lacks, these give 0, -1 or NULL. */
TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
int64_t TF_Dim(const TF_Tensor* tensor, int dim_index);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);

#ifdef __cplusplus
}
#endif
