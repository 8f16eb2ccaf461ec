#include "runtime/core/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "runtime/c/tf_tstring.h"
#include "runtime/core/error.h"

namespace runtime {

size_t ByteSize(TF_DataType dtype, const Shape& shape) {
  int64_t bytes;
  if (__builtin_mul_overflow(ElementCount(shape), SizeOf(Supported(dtype)), &bytes)) {
    throw InvalidArgument("shape " + ToString(shape) + " is too large");
  }
  return bytes;
}

Tensor::Tensor(TF_DataType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  void* memory = std::calloc(std::max<size_t>(byte_size(), 1), 1);
  if (!memory) throw std::bad_alloc();
  buffer_.reset(memory, [strings = dtype == TF_STRING ? element_count() : 0](void* owned) {
    for (int64_t i = 0; i < strings; ++i) TF_StringDealloc(static_cast<TF_TString*>(owned) + i);
    std::free(owned);
  });
}

Tensor::Tensor(TF_DataType dtype, Shape shape, std::shared_ptr<void> buffer)
    : dtype_(dtype), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

Tensor Tensor::OfIndices(TF_DataType dtype, const Shape& numbers) {
  const Tensor tensor(dtype, {static_cast<int64_t>(numbers.size())});
  if (dtype == TF_INT64) std::copy(numbers.begin(), numbers.end(), tensor.data<int64_t>());
  if (dtype == TF_INT32) std::copy(numbers.begin(), numbers.end(), tensor.data<int32_t>());
  if (tensor.Indices() != numbers) {
    throw InvalidArgument(ToString(numbers) + " does not fit " + NameOf(dtype) + ": use TF_INT64");
  }
  return tensor;
}

Tensor Tensor::Clone() const {
  const Tensor copy(dtype_, shape_);
  if (dtype_ == TF_STRING) {
    for (int64_t i = 0; i < element_count(); ++i) copy.SetString(i, StringAt(i));
  } else {
    std::copy_n(data<char>(), byte_size(), copy.data<char>());
  }
  return copy;
}

Shape Tensor::Indices() const {
  if (!IsIndexType(dtype_)) throw InvalidArgument("axes and sizes cannot be " + NameOf(dtype_));
  return dtype_ == TF_INT32 ? Shape(data<int32_t>(), data<int32_t>() + element_count())
                            : Shape(data<int64_t>(), data<int64_t>() + element_count());
}

std::string Tensor::StringAt(int64_t index) const {
  const TF_TString* string = data<TF_TString>() + index;
  return {TF_StringGetDataPointer(string), TF_StringGetSize(string)};
}

void Tensor::SetString(int64_t index, const std::string& text) const {
  TF_TString* string = data<TF_TString>() + index;
  TF_StringCopy(string, text.data(), text.size());
  if (TF_StringGetSize(string) != text.size()) throw std::bad_alloc();
}

}  // namespace runtime
