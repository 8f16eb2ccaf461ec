#pragma once

#include "runtime/core/ops.h"

namespace runtime {

// The op StringFormat, which has been checked. The inputs are in host memory.
Tensor StringFormat(const Operation& op, const std::vector<Tensor>& inputs);

}  // namespace runtime
