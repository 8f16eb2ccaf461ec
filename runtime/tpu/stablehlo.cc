#include "runtime/tpu/stablehlo.h"

namespace runtime::tpu {
namespace {

struct Value {
  std::string name;
  TensorSpec spec;

  const Shape& shape() const { return *spec.shape; }
};
using Values = std::vector<Value>;

std::string TypeOf(const TensorSpec& spec) {
  const size_t bits = Computed(spec.dtype) == TF_BOOL ? 1 : 8 * SizeOf(spec.dtype);
  std::string type = "tensor<";
  for (int64_t size : *spec.shape) type += std::to_string(size) + "x";
  return type + (IsFloating(spec.dtype) ? "f" : "i") + std::to_string(bits) + ">";
}

template <typename Items, typename Text>
std::string Join(const Items& items, Text text) {
  std::string joined;
  for (const auto& item : items) joined += (joined.empty() ? "" : ", ") + text(item);
  return joined;
}

std::string Names(const Values& values) {
  return Join(values, [](const Value& value) { return value.name; });
}

std::string TypesOf(const Values& values) {
  return Join(values, [](const Value& value) { return TypeOf(value.spec); });
}

class Module {
 public:
  Value Parameter(const TensorSpec& spec) {
    ByteSize(spec.dtype, *spec.shape);  // throws if it is too large
    return parameters_.emplace_back(Value{"%arg" + std::to_string(parameters_.size()), spec});
  }

  Values Apply(const Operation& op, const Values& inputs) {
    if (op.code() == OpCode::kIdentity || op.code() == OpCode::kIdentityN) return inputs;
    Specs specs;
    for (const Value& input : inputs) specs.push_back(input.spec);
    const TensorSpec output = op.Outputs(specs)[0];
    if (op.definition->index_type && !specs[op.definition->index_input].value) {
      throw op.Problem("to compile it, its list of axes or sizes must be a constant");
    }
    if (op.code() == OpCode::kPlaceholder) throw op.Problem("it must be one of the inputs");
    ByteSize(output.dtype, *output.shape);
    return {Lowered(op, inputs, output)};
  }

  std::string Finish(const Values& outputs) const {
    const auto declare = [](const Value& value) { return value.name + ": " + TypeOf(value.spec); };
    const std::string returned = outputs.empty() ? "" : Names(outputs) + " : " + TypesOf(outputs);
    return "func.func @main(" + Join(parameters_, declare) + ") -> (" + TypesOf(outputs) + ") {\n" +
           body_ + "  return " + returned + "\n}\n";
  }

 private:
  Value Lowered(const Operation& op, const Values& inputs, const TensorSpec& output) {
    switch (op.code()) {
      case OpCode::kAdd:
      case OpCode::kAddV2:
        return Elementwise("add", inputs, output);
      case OpCode::kSub:
        return Elementwise("subtract", inputs, output);
      case OpCode::kMul:
        return Elementwise("multiply", inputs, output);
      case OpCode::kNeg:
        return Elementwise("negate", inputs, output);
      case OpCode::kRelu:
        return Elementwise("maximum", {inputs[0], Zeros(output)}, output);
      case OpCode::kReluGrad:
        return ReluGrad(inputs[0], inputs[1]);
      case OpCode::kEqual:
        return Elementwise("compare EQ,", inputs, output);
      case OpCode::kLess:
        return Elementwise("compare LT,", inputs, output);
      case OpCode::kLogicalAnd:
        return Elementwise("and", inputs, output);
      case OpCode::kLogicalOr:
        return Elementwise("or", inputs, output);
      case OpCode::kLogicalNot:
        return Elementwise("not", inputs, output);
      case OpCode::kFill:
        return BroadcastTo(inputs[1], *output.shape);
      case OpCode::kMatMul:
        return MatMul(op, inputs, output);
      case OpCode::kSum:
        return Reshape(Sum(inputs[0], inputs[1].spec.value->Indices()), output);
      case OpCode::kReshape:
        return Reshape(inputs[0], output);
      case OpCode::kConst:
      case OpCode::kShape:
        return Constant(*output.value, output);
      default:
        throw Error(TF_UNIMPLEMENTED, std::string(op.definition->name) + " cannot be compiled");
    }
  }

  std::string Line(const std::string& text) {
    const std::string name = "%" + std::to_string(line_count_++);
    body_ += "  " + name + " = stablehlo." + text + "\n";
    return name;
  }

  Value Emit(const std::string& text, const Values& operands, const TensorSpec& result) {
    return {Line(text + " : (" + TypesOf(operands) + ") -> " + TypeOf(result)), result};
  }

  Value Zeros(const TensorSpec& spec) {
    const std::string zero = IsFloating(spec.dtype) ? "0.0" : spec.dtype == TF_BOOL ? "false" : "0";
    return {Line("constant dense<" + zero + "> : " + TypeOf(spec)), spec};
  }

  // In hexadecimal, which keeps every bit of a float.
  Value Constant(const Tensor& tensor, const TensorSpec& spec) {
    if (tensor.byte_size() == 0) return Zeros(spec);
    if (spec.dtype == TF_BOOL) return Bools(tensor, spec);
    const std::string digits = Hexadecimal({tensor.data<char>(), tensor.byte_size()});
    return {Line("constant dense<\"0x" + digits + "\"> : " + TypeOf(spec)), spec};
  }

  // In words, since MLIR's releases differ in how they pack bits.
  Value Bools(const Tensor& tensor, const TensorSpec& spec) {
    const std::string_view bytes(tensor.data<char>(), tensor.byte_size());
    const std::string words =
        Join(bytes, [](char is_set) { return std::string(is_set ? "true" : "false"); });
    const TensorSpec flat{TF_BOOL, Shape{tensor.element_count()}};
    return Reshape({Line("constant dense<[" + words + "]> : " + TypeOf(flat)), flat}, spec);
  }

  Value Reshape(const Value& input, const TensorSpec& output) {
    return Emit("reshape " + input.name, {input}, output);
  }

  Value BroadcastTo(const Value& input, const Shape& shape) {
    if (input.shape() == shape) return {input.name, {input.spec.dtype, shape}};
    Shape dims;
    for (size_t i = shape.size() - input.shape().size(); i < shape.size(); ++i) dims.push_back(i);
    return Emit("broadcast_in_dim " + input.name + ", dims = " + ToString(dims), {input},
                {input.spec.dtype, shape});
  }

  Value Elementwise(const std::string& name, Values operands, const TensorSpec& output) {
    for (Value& operand : operands) operand = BroadcastTo(operand, *output.shape);
    return Emit(name + " " + Names(operands), operands, output);
  }

  Value ReluGrad(const Value& gradients, const Value& features) {
    const TensorSpec spec{features.spec.dtype, features.shape()};
    const Value zeros = Zeros(spec);
    const Value is_positive = Elementwise("compare GT,", {features, zeros}, {TF_BOOL, spec.shape});
    return {Line("select " + Names({is_positive, gradients, zeros}) + " : " +
                 TypesOf({is_positive, zeros})),
            spec};
  }

  // At its default precision, a TPU rounds each factor to bfloat16.
  Value MatMul(const Operation& op, const Values& inputs, const TensorSpec& output) {
    const std::string a = op.Flag("transpose_a") ? "[0]" : "[1]";
    const std::string b = op.Flag("transpose_b") ? "[1]" : "[0]";
    return Emit("dot_general " + Names(inputs) + ", contracting_dims = " + a + " x " + b +
                    ", precision = [HIGHEST, HIGHEST]",
                inputs, output);
  }

  Value Sum(const Value& input, const Shape& axes) {
    const std::vector<bool> is_summed = NamedAxes(axes, input.shape().size());
    Shape summed, kept;
    for (size_t i = 0; i < is_summed.size(); ++i) {
      is_summed[i] ? summed.push_back(i) : kept.push_back(input.shape()[i]);
    }
    const Value zero = Zeros({input.spec.dtype, Shape{}});
    return Emit("reduce(" + input.name + " init: " + zero.name +
                    ") applies stablehlo.add across dimensions = " + ToString(summed),
                {input, zero}, {input.spec.dtype, kept});
  }

  Values parameters_;
  std::string body_;
  int line_count_ = 0;
};

}  // namespace

std::string Hexadecimal(std::string_view bytes) {
  std::string digits;
  for (unsigned char byte : bytes) {
    digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return digits;
}

std::string Lower(const Operation& op, const Specs& inputs) {
  Module module;
  Values values;
  for (const TensorSpec& input : inputs) {
    const bool is_index = op.definition->IsIndexInput(values.size());
    values.push_back(is_index ? Value{"", input} : module.Parameter(input));
  }
  return module.Finish(module.Apply(op, values));
}

std::string Lower(const Function& function, const std::vector<Shape>& inputs) {
  Module module;
  Values arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    arguments.push_back(module.Parameter({function.input_types[i], inputs[i]}));
  }
  return module.Finish(
      function.Evaluate(arguments, [&](const Function::Step& step, const Values& values) {
        return module.Apply(step.operation, values);
      }));
}

}  // namespace runtime::tpu
