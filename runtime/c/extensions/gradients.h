#pragma once

#include "runtime/cc/eager.h"
#include "runtime/core/ops.h"

namespace runtime::cc {

// What one output of an op adds to the gradient of one of its float inputs.
struct GradientQuery {
  const Scope& scope;
  const Operation& op;
  const std::vector<Handle>& inputs;
  size_t input;
  const Handle& upstream;  // the output's gradient
};

// Throws for an op that has no gradient.
Handle Gradient(const GradientQuery& query);

Handle FilledLike(const Scope& scope, const Handle& like, float value);

}  // namespace runtime::cc
