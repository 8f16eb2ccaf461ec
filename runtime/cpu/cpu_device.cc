#include "runtime/cpu/cpu_device.h"

#include "runtime/cpu/string_format.h"
#include "runtime/kernels/dispatch.h"

namespace runtime {

Tensor CpuDevice::Compute(const Operation& op, const std::vector<Tensor>& inputs,
                          const Shape& output) const {
  if (op.code() == OpCode::kStringFormat) return StringFormat(op, inputs);
  return kernels::Compute(
      op, inputs, output,
      [](TF_DataType dtype, const Shape& shape) { return Tensor(dtype, shape); },
      [](const auto& kernel, int64_t count) {
        for (int64_t i = 0; i < count; ++i) kernel(i);
      });
}

const Device& HostCpu() {
  static const Device* const cpu = new CpuDevice("CPU", 0);
  return *cpu;
}

}  // namespace runtime
