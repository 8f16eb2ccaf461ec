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

size_t ByteSize(TF_DataType dtype, const Shape& shape) {
  if (SizeOf(dtype) == 0) throw InvalidArgument("unsupported data type " + std::to_string(dtype));
  size_t bytes;
  if (__builtin_mul_overflow(ElementCount(shape), SizeOf(dtype), &bytes)) {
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

}  // namespace runtime
