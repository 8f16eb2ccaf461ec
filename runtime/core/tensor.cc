#include "runtime/core/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "runtime/core/error.h"

namespace runtime {

size_t SizeOf(TF_DataType dtype) {
  switch (dtype) {
    case TF_FLOAT:
      return sizeof(float);
    case TF_INT32:
      return sizeof(int32_t);
  }
  return 0;
}

TF_DataType Supported(TF_DataType dtype) {
  if (SizeOf(dtype) == 0) {
    throw InvalidArgument("data type " + std::to_string(dtype) + " is not TF_FLOAT or TF_INT32");
  }
  return dtype;
}

size_t ByteSize(TF_DataType dtype, const Shape& shape) {
  int64_t bytes;
  if (__builtin_mul_overflow(ElementCount(shape), SizeOf(Supported(dtype)), &bytes)) {
    throw InvalidArgument("shape " + ToString(shape) + " is too large");
  }
  return bytes;
}

Tensor::Tensor(TF_DataType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  buffer_.reset(std::calloc(std::max<size_t>(byte_size(), 1), 1), std::free);
  if (!buffer_) throw std::bad_alloc();
}

Tensor::Tensor(TF_DataType dtype, Shape shape, std::shared_ptr<void> buffer)
    : dtype_(dtype), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

Tensor Tensor::Clone() const {
  const Tensor copy(dtype_, shape_);
  std::copy_n(data<char>(), byte_size(), copy.data<char>());
  return copy;
}

}  // namespace runtime
