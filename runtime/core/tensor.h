#pragma once

#include <cstddef>
#include <memory>

#include "runtime/c/tf_datatype.h"
#include "runtime/core/shape.h"

namespace runtime {

// Zero for a type that the runtime does not have.
size_t SizeOf(TF_DataType dtype);

// Throws for an unknown type or an impossible shape.
size_t ByteSize(TF_DataType dtype, const Shape& shape);

// A dense, row-major array. Copies share their elements.
class Tensor {
 public:
  // Filled with zeros.
  Tensor(TF_DataType dtype, Shape shape);

  // `buffer` must hold ByteSize(dtype, shape) bytes.
  Tensor(TF_DataType dtype, Shape shape, std::shared_ptr<void> buffer);

  TF_DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t element_count() const { return ElementCount(shape_); }
  size_t byte_size() const { return ByteSize(dtype_, shape_); }

  template <typename T>
  T* data() const {
    return static_cast<T*>(buffer_.get());
  }

 private:
  TF_DataType dtype_;
  Shape shape_;
  std::shared_ptr<void> buffer_;
};

}  // namespace runtime
