#include "runtime/core/inference.h"

#include <utility>

namespace runtime {
namespace {

constexpr int64_t kMaxReplicas = 1 << 16;

size_t ReplicaCount(const Operation& op) {
  const int64_t count = op.Get<int64_t>("num_replicas");
  if (count < 1 || count > kMaxReplicas) {
    throw op.Problem("num_replicas must be 1 to " + std::to_string(kMaxReplicas));
  }
  return count;
}

Shape Matrix(const Operation& op, const PartialShape& shape, const char* transpose) {
  Shape matrix = shape.value_or(Shape{kUnknown, kUnknown});
  if (matrix.size() != 2) throw op.Problem(ToString(shape) + " is not a matrix");
  if (op.Flag(transpose)) std::swap(matrix[0], matrix[1]);
  return matrix;
}

// The length of a list of axes or sizes, if that is known.
int64_t IndexCount(const Operation& op, const TensorSpec& indices, bool may_be_scalar) {
  if (!indices.shape) return kUnknown;
  if (indices.shape->empty() && may_be_scalar) return 1;
  if (indices.shape->size() != 1 || indices.shape->front() > kMaxRank) {
    throw op.Problem("its axes or sizes must be a vector of at most " + std::to_string(kMaxRank) +
                     " numbers, not " + ToString(indices.shape));
  }
  return indices.shape->front();
}

// What is known of a list of sizes whose value is not.
PartialShape PartlyKnownSizes(const TensorSpec& sizes, int64_t count) {
  return Merge(sizes.as_shape, count == kUnknown ? PartialShape() : Shape(count, kUnknown));
}

int64_t ProductOfPositive(const Shape& shape) {
  Shape positive;
  for (int64_t size : shape) {
    if (size > 0) positive.push_back(size);
  }
  return ElementCount(positive);
}

}  // namespace

Types SameType(const Operation& op, const Types& inputs) {
  const TF_DataType* declared = op.Find<TF_DataType>("T");
  for (TF_DataType dtype : inputs) {
    if (dtype != (declared ? *declared : inputs[0])) {
      throw op.Problem("every input must have the type T");
    }
  }
  return {inputs[0]};
}

Types EachType(const Operation& op, const Types& inputs) {
  const Types* declared = op.Find<Types>("T");
  if (declared && *declared != inputs) throw op.Problem("its inputs must have the types T");
  return inputs;
}

Types ComputedType(const Operation& op, const Types& inputs) {
  return {Computed(SameType(op, inputs)[0])};
}

Types NumberType(const Operation& op, const Types& inputs) {
  if (inputs[0] == TF_BOOL) throw op.Problem("it takes numbers, not TF_BOOL");
  return ComputedType(op, inputs);
}

Types EqualType(const Operation& op, const Types& inputs) {
  if (!op.GetOr("incompatible_shape_error", true)) {
    throw Error(TF_UNIMPLEMENTED, "Equal: incompatible_shape_error must be true");
  }
  ComputedType(op, inputs);
  return {TF_BOOL};
}

Types LessType(const Operation& op, const Types& inputs) {
  NumberType(op, inputs);
  return {TF_BOOL};
}

Types BoolType(const Operation& op, const Types& inputs) {
  if (inputs != Types(inputs.size(), TF_BOOL)) throw op.Problem("every input must be TF_BOOL");
  return {TF_BOOL};
}

Types IndexType(const Operation& op, const Types& inputs) {
  SameType(op, inputs);
  const TF_DataType dtype = op.GetOr("out_type", TF_INT32);
  if (!IsIndexType(dtype)) throw op.Problem("out_type must be TF_INT32 or TF_INT64");
  return {dtype};
}

Types StringType(const Operation& op, const Types& inputs) {
  EachType(op, inputs);
  return {TF_STRING};
}

Types DeclaredType(const Operation& op, const Types&) {
  const TF_DataType dtype = Supported(op.Get<TF_DataType>("dtype"));
  if (op.code() == OpCode::kConst && op.Get<Tensor>("value").dtype() != dtype) {
    throw op.Problem("its value must have the type dtype");
  }
  return {dtype};
}

Types ReplicaTypes(const Operation& op, const Types& inputs) {
  return Types(ReplicaCount(op), SameType(op, inputs)[0]);
}

Shapes SameShapes(const Operation&, const Specs& inputs) {
  Shapes shapes;
  for (const TensorSpec& input : inputs) shapes.push_back(input.shape);
  return shapes;
}

Shapes CommonShape(const Operation&, const Specs& inputs) {
  PartialShape common;
  for (const TensorSpec& input : inputs) common = Merge(common, input.shape);
  return {common};
}

Shapes BroadcastShape(const Operation&, const Specs& inputs) {
  if (!inputs[0].shape || !inputs[1].shape) return {std::nullopt};
  return {Broadcast(*inputs[0].shape, *inputs[1].shape)};
}

Shapes MatMulShape(const Operation& op, const Specs& inputs) {
  const Shape a = Matrix(op, inputs[0].shape, "transpose_a");
  const Shape b = Matrix(op, inputs[1].shape, "transpose_b");
  if (a[1] != b[0] && a[1] != kUnknown && b[0] != kUnknown) {
    throw op.Problem("cannot multiply " + ToString(a) + " and " + ToString(b));
  }
  return {Shape{a[0], b[1]}};
}

Shapes SumShape(const Operation& op, const Specs& inputs) {
  const PartialShape& input = inputs[0].shape;
  const bool keep_dims = op.Flag("keep_dims");
  IndexCount(op, inputs[1], /*may_be_scalar=*/true);
  if (!input) return {std::nullopt};
  if (!inputs[1].value) {
    return {keep_dims ? PartialShape(Shape(input->size(), kUnknown)) : std::nullopt};
  }
  const std::vector<bool> summed = NamedAxes(inputs[1].value->Indices(), input->size());
  Shape output;
  for (size_t i = 0; i < input->size(); ++i) {
    if (!summed[i] || keep_dims) output.push_back(summed[i] ? 1 : (*input)[i]);
  }
  return {output};
}

Shapes ReshapeShape(const Operation& op, const Specs& inputs) {
  const int64_t rank = IndexCount(op, inputs[1], /*may_be_scalar=*/false);
  const PartialShape sizes =
      inputs[1].value ? inputs[1].value->Indices() : PartlyKnownSizes(inputs[1], rank);
  if (!sizes) return {std::nullopt};
  const PartialShape& input = inputs[0].shape;
  const Shape& asked = *sizes;
  Shape output = *ToPartialShape(asked.data(), asked.size());
  std::vector<int64_t*> open;
  bool is_empty = false;
  for (int64_t& size : output) {
    if (size == kUnknown) open.push_back(&size);
    is_empty |= size == 0;
  }
  if (!inputs[1].value && (open.size() > 1 || is_empty)) return {output};
  if (open.size() > 1) throw op.Problem("only one size may be -1");
  if (!IsFullyKnown(input)) return {output};
  if (!open.empty()) {
    // Beside a zero any size would do. TensorFlow's choice is to leave out the zeros of both.
    const int64_t count = is_empty ? ProductOfPositive(*input) : ElementCount(*input);
    *open[0] = count / ProductOfPositive(asked);
  }
  if (ElementCount(output) != ElementCount(*input)) {
    throw op.Problem("cannot give " + ToString(input) + " the shape " + ToString(asked));
  }
  return {output};
}

Shapes FillShape(const Operation& op, const Specs& inputs) {
  const int64_t rank = IndexCount(op, inputs[0], /*may_be_scalar=*/true);
  if (inputs[1].shape && !inputs[1].shape->empty()) throw op.Problem("its value must be a scalar");
  if (!inputs[0].value) return {PartlyKnownSizes(inputs[0], rank)};
  const Shape shape = inputs[0].value->Indices();
  ElementCount(shape);  // throws if a size is negative
  return {shape};
}

Shapes RankShape(const Operation&, const Specs& inputs) {
  return {Shape{inputs[0].shape ? static_cast<int64_t>(inputs[0].shape->size()) : kUnknown}};
}

std::vector<std::string> TemplateParts(const Operation& op) {
  const std::string text = op.GetOr<std::string>("template", "%s");
  const std::string placeholder = op.GetOr<std::string>("placeholder", "%s");
  if (placeholder.empty()) throw op.Problem("its placeholder is empty");
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + placeholder.size()) {
    end = text.find(placeholder, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

Shapes FormatShape(const Operation& op, const Specs& inputs) {
  if (TemplateParts(op).size() != inputs.size() + 1) {
    throw op.Problem("its template needs one placeholder for each input");
  }
  return {Shape{}};
}

Shapes ConstShape(const Operation& op, const Specs&) { return {op.Get<Tensor>("value").shape()}; }

Shapes DeclaredShape(const Operation& op, const Specs&) {
  return {op.GetOr<PartialShape>("shape", std::nullopt)};
}

Shapes ReplicaShapes(const Operation& op, const Specs& inputs) {
  return Shapes(ReplicaCount(op), inputs[0].shape);
}

}  // namespace runtime
