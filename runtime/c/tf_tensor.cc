#include "runtime/c/tf_tensor.h"

#include <algorithm>

#include "runtime/c/internal.h"

using runtime::Guarded;
using runtime::Shape;
using runtime::Tensor;

namespace {

Shape ShapeThatFits(TF_DataType dtype, const int64_t* dims, int num_dims, size_t len) {
  if (num_dims < 0) throw runtime::InvalidArgument("a tensor needs a rank");
  const Shape shape = *runtime::ToPartialShape(dims, num_dims);
  if (len < runtime::ByteSize(dtype, shape)) throw runtime::InvalidArgument("len is too small");
  return shape;
}

}  // namespace

size_t TF_DataTypeSize(TF_DataType dtype) {
  return dtype == TF_STRING ? 0 : runtime::SizeOf(dtype);
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                        size_t len, void (*deallocator)(void*, size_t, void*),
                        void* deallocator_arg) {
  return Guarded(nullptr, nullptr, [&] {
    const std::shared_ptr<void> buffer(data, [=](void* owned) {
      if (deallocator) deallocator(owned, len, deallocator_arg);
    });
    const Tensor given(dtype, ShapeThatFits(dtype, dims, num_dims, data ? len : 0), buffer);
    const size_t alignment = std::min(runtime::SizeOf(dtype), sizeof(double));
    const bool is_aligned = data && reinterpret_cast<uintptr_t>(data) % alignment == 0;
    return new TF_Tensor{is_aligned ? given : given.Clone()};
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t len) {
  return Guarded(nullptr, nullptr, [&] {
    return new TF_Tensor{Tensor(dtype, ShapeThatFits(dtype, dims, num_dims, len))};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return tensor ? tensor->value.dtype() : TF_DataType{};
}

int TF_NumDims(const TF_Tensor* tensor) {
  return tensor ? static_cast<int>(tensor->value.shape().size()) : -1;
}

int64_t TF_Dim(const TF_Tensor* tensor, int dim_index) {
  return dim_index >= 0 && dim_index < TF_NumDims(tensor) ? tensor->value.shape()[dim_index] : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) {
  return tensor ? tensor->value.element_count() : -1;
}

size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor ? tensor->value.byte_size() : 0; }

void* TF_TensorData(const TF_Tensor* tensor) {
  return tensor ? tensor->value.data<void>() : nullptr;
}
