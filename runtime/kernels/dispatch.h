// Choosing an op's kernel, for a device whose memory has plain addresses.
#pragma once

#include "runtime/core/ops.h"
#include "runtime/kernels/kernels.h"

namespace runtime::kernels {

inline const Tensor& FirstData(const Operation& op, const std::vector<Tensor>& inputs) {
  return inputs[op.definition->IsIndexInput(0) ? 1 : 0];
}

inline Walk Broadcasting(const Shape& input, const Shape& output) {
  Walk walk{};
  int64_t stride = 1;
  for (size_t back = 1; back <= input.size(); ++back) {
    const int64_t size = input[input.size() - back];
    walk.AddDimension(output[output.size() - back], size == 1 ? 0 : stride);
    stride *= size;
  }
  return walk;
}

template <typename T>
Sum<T> SumOf(const Tensor& input, const Tensor& axes, T* output) {
  const Shape& shape = input.shape();
  const std::vector<bool> summed = NamedAxes(axes.Indices(), shape.size());
  Sum<T> kernel{input.data<T>(), {}, {}, output};
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i]) {
    (summed[i] ? kernel.summed : kernel.kept).AddDimension(shape[i], stride);
  }
  return kernel;
}

template <typename T>
Elementwise<T> ElementwiseOf(const Operation& op, const std::vector<Tensor>& inputs,
                             const Tensor& output) {
  const Tensor& a = FirstData(op, inputs);
  const Tensor& b = inputs.back();
  return {op.code(),
          a.data<T>(),
          b.data<T>(),
          Broadcasting(a.shape(), output.shape()),
          Broadcasting(b.shape(), output.shape()),
          output.data<void>()};
}

template <typename T, typename Launch>
void DispatchAs(const Operation& op, const std::vector<Tensor>& inputs, const Tensor& output,
                Launch launch) {
  const Tensor& a = inputs.front();
  const Tensor& b = inputs.back();
  const Shape& shape = output.shape();
  if (op.code() == OpCode::kSum) {
    launch(SumOf(a, b, output.data<T>()));
  } else if (op.code() == OpCode::kMatMul) {
    const bool transpose_a = op.Flag("transpose_a");
    launch(MatMul<T>{a.data<T>(), b.data<T>(), transpose_a, op.Flag("transpose_b"), shape[0],
                     a.shape()[transpose_a ? 0 : 1], shape[1], output.data<T>()});
  } else {
    launch(ElementwiseOf<T>(op, inputs, output));
  }
}

// Device::Compute, given `allocate(dtype, shape)` and `launch(kernel, element_count)`.
template <typename Allocate, typename Launch>
Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs, const Shape& shape,
               Allocate allocate, Launch launch) {
  if (op.code() == OpCode::kReshape) return inputs[0].WithShape(shape);
  const Tensor output = allocate(op.OutputType(inputs), shape);
  const auto launch_all = [&](const auto& kernel) {
    if (const int64_t count = output.element_count()) launch(kernel, count);
  };
  const TF_DataType dtype = FirstData(op, inputs).dtype();
  if (dtype == TF_FLOAT) DispatchAs<float>(op, inputs, output, launch_all);
  if (dtype == TF_DOUBLE) DispatchAs<double>(op, inputs, output, launch_all);
  if (dtype == TF_INT32) DispatchAs<uint32_t>(op, inputs, output, launch_all);
  if (dtype == TF_INT64) DispatchAs<uint64_t>(op, inputs, output, launch_all);
  if (dtype == TF_BOOL) launch_all(ElementwiseOf<uint8_t>(op, inputs, output));
  return output;
}

}  // namespace runtime::kernels
