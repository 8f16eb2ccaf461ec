#pragma once

#include <deque>
#include <map>
#include <string>

#include "runtime/c/internal.h"

struct TF_Operation {
  const TF_Graph* graph;
  std::string name;
  runtime::Operation operation;
  std::string device;
  std::vector<TF_Output> inputs;
  runtime::Specs outputs;
};

struct TF_Graph {
  std::deque<TF_Operation> operations;  // each after its inputs
  std::map<std::string, TF_Operation*> by_name;
};

namespace runtime {

// Throws unless `output` is one of the graph's.
TensorSpec& SpecOf(const TF_Graph* graph, TF_Output output);

}  // namespace runtime
