#pragma once

#include <cstddef>
#include <memory>

#include "runtime/core/data_type.h"
#include "runtime/core/shape.h"

namespace runtime {

// Throws for an unknown type or an impossible shape.
size_t ByteSize(TF_DataType dtype, const Shape& shape);

// A dense, row-major array. Copies share their elements, which can be in a device's memory.
class Tensor {
 public:
  // In host memory, filled with zeros or empty strings.
  Tensor(TF_DataType dtype, Shape shape);

  // `buffer` holds ByteSize(dtype, shape) bytes, or is a device's own name for them.
  Tensor(TF_DataType dtype, Shape shape, std::shared_ptr<void> buffer);

  // A vector of axes or sizes in host memory. Throws if one does not fit the type.
  static Tensor OfIndices(TF_DataType dtype, const Shape& numbers);

  TF_DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t element_count() const { return ElementCount(shape_); }
  size_t byte_size() const { return ByteSize(dtype_, shape_); }

  // These are for a tensor in host memory.
  Tensor Clone() const;  // with elements of its own
  Shape Indices() const;
  std::string StringAt(int64_t index) const;
  void SetString(int64_t index, const std::string& text) const;

  Tensor WithShape(const Shape& shape) const { return {dtype_, shape, buffer_}; }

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
