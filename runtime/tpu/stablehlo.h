// Lowering ops to the text of a StableHLO module.
#pragma once

#include <string>
#include <string_view>

#include "runtime/core/function.h"

namespace runtime::tpu {

// Its parameters are the op's inputs, less an index input, whose values are part of the text.
std::string Lower(const Operation& op, const Specs& inputs);

std::string Lower(const Function& function, const std::vector<Shape>& inputs);

std::string Hexadecimal(std::string_view bytes);

}  // namespace runtime::tpu
