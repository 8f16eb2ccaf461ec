#pragma once

#include <memory>
#include <string>
#include <utility>

#include "runtime/core/ops.h"

namespace runtime {

class Device {
 public:
  virtual ~Device() = default;

  virtual const char* name() const = 0;

  // `op` has been checked, and its output has the given shape.
  virtual Tensor Compute(const Operation& op, const Shape& output_shape) const = 0;
};

// Runs each op as soon as it is asked to.
class Context {
 public:
  explicit Context(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  const Device& device() const { return *device_; }

  Tensor Execute(const Operation& op) const { return device_->Compute(op, op.OutputShape()); }

 private:
  std::unique_ptr<Device> device_;
};

}  // namespace runtime
