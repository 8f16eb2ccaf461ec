#include "runtime/core/ops.h"

#include "runtime/core/inference.h"

namespace runtime {
namespace {

constexpr int kList = OpDefinition::kList;

constexpr OpDefinition kOps[] = {
#define RUNTIME_OP(name, ...) {OpCode::k##name, #name, __VA_ARGS__},
#include "runtime/ops/definitions.inc"
#undef RUNTIME_OP
};

void CheckInputCount(const Operation& op, size_t count) {
  const OpDefinition& definition = *op.definition;
  const size_t expected = definition.data_inputs + (definition.index_type ? 1 : 0);
  if (definition.data_inputs == kList) {
    if (count == 0) throw op.Problem("it needs at least one input");
  } else if (count != expected) {
    throw op.Problem("it takes " + std::to_string(expected) + " inputs, not " +
                     std::to_string(count));
  }
}

}  // namespace

TensorSpec TensorSpec::WithValues(const Tensor& tensor) {
  TensorSpec spec{tensor.dtype(), tensor.shape()};
  if (tensor.dtype() == TF_INT32 && tensor.element_count() <= kMaxRank) {
    spec.values = Shape(tensor.data<int32_t>(), tensor.data<int32_t>() + tensor.element_count());
  }
  return spec;
}

const OpDefinition* FindOp(const std::string& name) {
  for (const OpDefinition& op : kOps) {
    if (name == op.name) return &op;
  }
  return nullptr;
}

Error NoSuchOp(const std::string& name, TF_Code code) {
  return {code, "there is no op named '" + name + "'"};
}

Specs Operation::InputSpecs(const std::vector<Tensor>& inputs) const {
  Specs specs;
  for (const Tensor& input : inputs) {
    const bool is_index = definition->IsIndexInput(specs.size());
    specs.push_back(is_index ? TensorSpec::WithValues(input)
                             : TensorSpec{input.dtype(), input.shape()});
  }
  return specs;
}

Types Operation::OutputTypes(const Types& inputs) const {
  CheckInputCount(*this, inputs.size());
  Types data = inputs;
  if (definition->index_type) {
    const TF_DataType* declared = Find<TF_DataType>(definition->index_type);
    if (data.back() != TF_INT32 || (declared && *declared != TF_INT32)) {
      throw Problem("its last input must be TF_INT32");
    }
    data.pop_back();
  }
  return definition->types(*this, data);
}

std::vector<PartialShape> Operation::OutputShapes(const Specs& inputs) const {
  CheckInputCount(*this, inputs.size());
  const std::vector<PartialShape> shapes = definition->shapes(*this, inputs);
  for (const PartialShape& shape : shapes) {
    if (shape) ToPartialShape(shape->data(), shape->size());  // throws if it is too large
  }
  return shapes;
}

Specs Operation::Outputs(const Specs& inputs) const {
  Types input_types;
  for (const TensorSpec& input : inputs) input_types.push_back(input.dtype);
  const Types types = OutputTypes(input_types);
  if (code() == OpCode::kConst) return {TensorSpec::WithValues(Get<Tensor>("value"))};
  if (code() == OpCode::kIdentity || code() == OpCode::kIdentityN) return inputs;
  Specs outputs;
  for (const PartialShape& shape : OutputShapes(inputs)) {
    outputs.push_back({types[outputs.size()], shape});
  }
  return outputs;
}

}  // namespace runtime
