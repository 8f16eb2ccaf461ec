#pragma once

#include "runtime/core/context.h"

namespace runtime {

inline constexpr char kCpuName[] = "/job:localhost/replica:0/task:0/device:CPU:0";

class CpuDevice : public Device {
 public:
  const char* name() const override { return kCpuName; }
  Tensor Compute(const Operation& op, const Shape& output_shape) const override;
};

}  // namespace runtime
