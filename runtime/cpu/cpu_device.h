#pragma once

#include "runtime/core/device.h"

namespace runtime {

class CpuDevice : public Device {
 public:
  using Device::Device;

  Tensor FromHost(const Tensor& tensor) const override { return tensor; }
  Tensor ToHost(const Tensor& tensor) const override { return tensor; }
  Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs,
                 const Shape& output) const override;
};

const Device& HostCpu();

}  // namespace runtime
