#include "runtime/core/ops.h"

#include <utility>

#include "runtime/core/error.h"

namespace runtime {
namespace {

Shape Unchanged(const Operation& op) { return op.inputs[0].shape(); }

Shape Elementwise(const Operation& op) {
  return Broadcast(op.inputs[0].shape(), op.inputs[1].shape());
}

Shape MatrixProduct(const Operation& op) {
  Shape a = op.inputs[0].shape();
  Shape b = op.inputs[1].shape();
  const std::string shapes = ToString(a) + " and " + ToString(b);
  if (a.size() != 2 || b.size() != 2) throw InvalidArgument("MatMul needs matrices, not " + shapes);
  if (op.Flag("transpose_a")) std::swap(a[0], a[1]);
  if (op.Flag("transpose_b")) std::swap(b[0], b[1]);
  if (a[1] != b[0]) throw InvalidArgument("MatMul cannot multiply " + shapes);
  return {a[0], b[1]};
}

constexpr OpDefinition kOps[] = {
    {"Add", 2, Elementwise},
    {"AddV2", 2, Elementwise},
    {"Identity", 1, Unchanged},
    {"MatMul", 2, MatrixProduct},
    {"Mul", 2, Elementwise},
};

}  // namespace

const OpDefinition& FindOp(std::string_view name) {
  for (const OpDefinition& op : kOps) {
    if (name == op.name) return op;
  }
  throw Error(TF_NOT_FOUND, "there is no op named '" + std::string(name) + "'");
}

bool Operation::Flag(const std::string& name) const {
  const auto found = attributes.find(name);
  if (found == attributes.end()) return false;
  if (const bool* flag = std::get_if<bool>(&found->second)) return *flag;
  throw InvalidArgument("attribute " + name + " must be a bool");
}

Shape Operation::OutputShape() const {
  const std::string name = definition->name;
  if (inputs.size() != definition->input_count) {
    throw InvalidArgument(name + " takes " + std::to_string(definition->input_count) +
                          " inputs, not " + std::to_string(inputs.size()));
  }
  const auto declared = attributes.find("T");
  const Attribute dtype = declared == attributes.end() ? inputs[0].dtype() : declared->second;
  for (const Tensor& input : inputs) {
    if (Attribute(input.dtype()) != dtype) {
      throw InvalidArgument("every input of " + name + " must have the type T");
    }
  }
  return definition->output_shape(*this);
}

}  // namespace runtime
