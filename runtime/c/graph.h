#pragma once

#include <deque>
#include <map>
#include <string>

#include "runtime/c/internal.h"

struct TF_Operation : runtime::Node {
  const TF_Graph* graph;
  std::vector<TF_Output> inputs;
  runtime::Specs outputs;
};

struct TF_OperationDescription {
  TF_Graph* graph;
  TF_Operation node{};
  runtime::DeferredError error{};
};

struct TF_Graph {
  std::deque<TF_Operation> operations;  // each after its inputs
  std::map<std::string, TF_Operation*> by_name;

  TF_Operation* Add(const TF_Operation& node) {
    return by_name[node.name] = &operations.emplace_back(node);
  }
};

namespace runtime {

// Throws unless `output` is one of the graph's.
TensorSpec& SpecOf(const TF_Graph* graph, TF_Output output);

}  // namespace runtime
