#pragma once

#include <string>
#include <vector>

#include "runtime/core/ops.h"

namespace runtime {

// An operation as a graph has it, and as a function keeps it.
struct Node {
  std::string name;
  Operation operation;
  std::string device;     // as requested, or empty
  std::string full_type;  // a serialized FullTypeDef, or empty
};

// A list of ops. Its values are numbered: the arguments, then each step's outputs in turn.
struct Function {
  struct Step : Node {
    std::vector<size_t> inputs;
    size_t output_count;
  };

  std::string name;
  Types input_types;
  Types output_types;
  std::vector<std::string> output_names;
  std::vector<Step> steps;
  std::vector<size_t> outputs;
  std::string definition;  // equal exactly for functions that do the same

  void CheckArguments(const Types& types) const {
    if (types != input_types) {
      throw InvalidArgument(name + " takes " + std::to_string(input_types.size()) +
                            " inputs, each of the type that it has in the graph");
    }
  }

  // `apply(step, inputs)` gives the step's outputs, as whatever stands for a value.
  template <typename Value, typename Apply>
  std::vector<Value> Evaluate(std::vector<Value> values, Apply apply) const {
    const auto pick = [&](const std::vector<size_t>& numbers) {
      std::vector<Value> picked;
      for (size_t number : numbers) picked.push_back(values[number]);
      return picked;
    };
    for (const Step& step : steps) {
      for (const Value& output : apply(step, pick(step.inputs))) values.push_back(output);
    }
    return pick(outputs);
  }
};

}  // namespace runtime
