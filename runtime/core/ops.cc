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
  const int expected = op.definition->input_count;
  if (expected == kList) {
    const bool may_have_none = op.code() == OpCode::kStringFormat;
    if (count == 0 && !may_have_none) throw op.Problem("it needs at least one input");
  } else if (count != static_cast<size_t>(expected)) {
    throw op.Problem("it takes " + std::to_string(expected) + " inputs, not " +
                     std::to_string(count));
  }
}

}  // namespace

TensorSpec TensorSpec::Of(const Tensor& tensor) { return {tensor.dtype(), tensor.shape(), tensor}; }

Types TypesOf(const Specs& specs) {
  Types types;
  for (const TensorSpec& spec : specs) types.push_back(spec.dtype);
  return types;
}

std::shared_ptr<const Attribute> Shared(Attribute attribute) {
  return std::make_shared<Attribute>(std::move(attribute));
}

Attributes OpDefinition::InferredAttributes(const Types& inputs) const {
  Attributes inferred;
  Types data;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (IsIndexInput(i)) inferred[index_type] = Shared(inputs[i]);
    if (!IsIndexInput(i)) data.push_back(inputs[i]);
  }
  if (data.empty() || type_attribute == kNoT) return inferred;
  inferred["T"] = type_attribute == kListT ? Shared(data) : Shared(data[0]);
  if (type_attribute == kOneT && input_count == kList) {
    inferred["N"] = Shared(static_cast<int64_t>(data.size()));
  }
  return inferred;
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
    specs.push_back(is_index ? TensorSpec::Of(input) : TensorSpec{input.dtype(), input.shape()});
  }
  return specs;
}

Types Operation::OutputTypes(const Types& inputs) const {
  CheckInputCount(*this, inputs.size());
  Types data = inputs;
  if (definition->index_type) {
    const auto indices = data.begin() + definition->index_input;
    const TF_DataType* declared = Find<TF_DataType>(definition->index_type);
    if (!IsIndexType(*indices) || (declared && *declared != *indices)) {
      throw Problem("its axes or sizes must be TF_INT32 or TF_INT64, and have the type " +
                    std::string(definition->index_type));
    }
    data.erase(indices);
  }
  return definition->types(*this, data);
}

TF_DataType Operation::OutputType(const std::vector<Tensor>& inputs) const {
  return OutputTypes(TypesOf(InputSpecs(inputs)))[0];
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
  const Types types = OutputTypes(TypesOf(inputs));
  if (code() == OpCode::kConst) return {TensorSpec::Of(Get<Tensor>("value"))};
  if (code() == OpCode::kIdentity || code() == OpCode::kIdentityN) return inputs;
  Specs outputs;
  for (const PartialShape& shape : OutputShapes(inputs)) {
    outputs.push_back({types[outputs.size()], shape});
  }
  if (code() == OpCode::kShape) {
    const PartialShape& shape = outputs[0].as_shape = inputs[0].shape;
    if (IsFullyKnown(shape)) outputs[0].value = Tensor::OfIndices(types[0], *shape);
  }
  return outputs;
}

}  // namespace runtime
