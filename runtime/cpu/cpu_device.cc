#include "runtime/cpu/cpu_device.h"

#include <functional>

#include "runtime/core/error.h"

namespace runtime {
namespace {

// The element of `input` that broadcasting puts at position `index` of `output`.
int64_t SourceIndex(int64_t index, const Shape& output, const Shape& input) {
  int64_t source = 0;
  int64_t stride = 1;
  auto output_size = output.rbegin();
  for (auto size = input.rbegin(); size != input.rend(); ++size, ++output_size) {
    if (*size != 1) source += index % *output_size * stride;
    index /= *output_size;
    stride *= *size;
  }
  return source;
}

template <typename T, typename Function>
void Elementwise(const Operation& op, Tensor& output, Function function) {
  const Tensor& a = op.inputs[0];
  const Tensor& b = op.inputs[1];
  for (int64_t i = 0, count = output.element_count(); i < count; ++i) {
    output.data<T>()[i] = function(a.data<T>()[SourceIndex(i, output.shape(), a.shape())],
                                   b.data<T>()[SourceIndex(i, output.shape(), b.shape())]);
  }
}

template <typename T>
void MatMul(const Operation& op, Tensor& output) {
  const bool transpose_a = op.Flag("transpose_a");
  const bool transpose_b = op.Flag("transpose_b");
  const T* a = op.inputs[0].data<T>();
  const T* b = op.inputs[1].data<T>();
  const int64_t rows = output.shape()[0];
  const int64_t columns = output.shape()[1];
  const int64_t inner = op.inputs[0].shape()[transpose_a ? 0 : 1];
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t row = i / columns;
    const int64_t column = i % columns;
    for (int64_t k = 0; k < inner; ++k) {
      output.data<T>()[i] += a[transpose_a ? k * rows + row : row * inner + k] *
                             b[transpose_b ? column * inner + k : k * columns + column];
    }
  }
}

template <typename T>
Tensor ComputeAs(const Operation& op, const Shape& output_shape) {
  const std::string name = op.definition->name;
  if (name == "Identity") return op.inputs[0];
  Tensor output(op.inputs[0].dtype(), output_shape);
  if (name == "Add" || name == "AddV2") {
    Elementwise<T>(op, output, std::plus<T>());
  } else if (name == "Mul") {
    Elementwise<T>(op, output, std::multiplies<T>());
  } else if (name == "MatMul") {
    MatMul<T>(op, output);
  } else {
    throw Error(TF_NOT_FOUND, "the CPU has no kernel for " + name);
  }
  return output;
}

}  // namespace

Tensor CpuDevice::Compute(const Operation& op, const Shape& output_shape) const {
  // Unsigned arithmetic gives int32's bits, and wraps where signed overflow is undefined.
  return op.inputs[0].dtype() == TF_FLOAT ? ComputeAs<float>(op, output_shape)
                                          : ComputeAs<uint32_t>(op, output_shape);
}

}  // namespace runtime
