#pragma once

#include <string>
#include <vector>

#include "runtime/core/ops.h"

namespace runtime {

// A physical device. Each lasts as long as the process, and any thread may use it.
class Device {
 public:
  Device(const std::string& type, int index)
      : type_(type),
        name_("/job:localhost/replica:0/task:0/device:" + type + ":" + std::to_string(index)) {}
  virtual ~Device() = default;

  const std::string& type() const { return type_; }
  const std::string& name() const { return name_; }

  virtual Tensor FromHost(const Tensor& tensor) const = 0;
  virtual Tensor ToHost(const Tensor& tensor) const = 0;

  // `op` has been checked, and computes one output of the given shape.
  // Its index input is in host memory, and the others are on this device.
  virtual Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs,
                         const Shape& output) const = 0;

 private:
  std::string type_;
  std::string name_;
};

struct Accelerators {
  std::vector<const Device*> devices;
  std::string why_none;
};

// A build links in one definition: that of runtime/cpu, runtime/cuda or runtime/tpu.
Accelerators FindAccelerators();

}  // namespace runtime
