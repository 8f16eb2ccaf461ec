#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/core/tensor.h"

namespace runtime {

using Attribute = std::variant<bool, TF_DataType>;

struct Operation;

// What an op means on any device. Each op has one output, of its inputs' type.
struct OpDefinition {
  const char* name;
  size_t input_count;
  Shape (*output_shape)(const Operation&);
};

// Throws if there is no such op.
const OpDefinition& FindOp(std::string_view name);

// One use of an op.
struct Operation {
  const OpDefinition* definition;
  std::vector<Tensor> inputs;
  std::map<std::string, Attribute> attributes;

  // False if it is not set.
  bool Flag(const std::string& name) const;

  // Checks the inputs and attributes, and throws if they do not suit the op.
  Shape OutputShape() const;
};

}  // namespace runtime
