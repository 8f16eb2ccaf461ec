#include "runtime/c/extensions/gradients.h"

#include "runtime/ops/wrappers.h"

namespace runtime::cc {
namespace {

Handle Indices(const Dims& numbers) {
  return Handle::Of({static_cast<int64_t>(numbers.size())}, numbers);
}

Dims NumbersIn(const Handle& indices) {
  if (indices.dtype() == TF_INT64) return indices.values<int64_t>();
  const std::vector<int32_t> numbers = indices.values<int32_t>();
  return {numbers.begin(), numbers.end()};
}

// Sums over each dimension along which `input` was repeated.
Handle Unbroadcast(const Scope& scope, const Handle& gradient, const Handle& input) {
  const Dims wide = gradient.dims();
  const Dims narrow = input.dims();
  if (wide == narrow) return gradient;
  const size_t added = wide.size() - narrow.size();
  Dims axes;
  for (size_t i = 0; i < wide.size(); ++i) {
    if (i < added || narrow[i - added] == 1) axes.push_back(i);
  }
  return Reshape(scope, Sum(scope, gradient, Indices(axes)), Indices(narrow));
}

Handle MatMulGradient(const GradientQuery& query) {
  const auto& [scope, op, inputs, input, upstream] = query;
  const bool transpose_a = op.Flag("transpose_a");
  const bool transpose_b = op.Flag("transpose_b");
  if (input == 0) {
    return transpose_a ? MatMul(scope, inputs[1], upstream, transpose_b, true)
                       : MatMul(scope, upstream, inputs[1], false, !transpose_b);
  }
  return transpose_b ? MatMul(scope, upstream, inputs[0], true, transpose_a)
                     : MatMul(scope, inputs[0], upstream, !transpose_a, false);
}

Handle SumGradient(const GradientQuery& query) {
  const auto& [scope, op, inputs, input, upstream] = query;
  Dims kept = inputs[0].dims();
  for (int64_t axis : NumbersIn(inputs[1])) {
    kept.at(axis < 0 ? axis + kept.size() : axis) = 1;
  }
  return Mul(scope, Reshape(scope, upstream, Indices(kept)), FilledLike(scope, inputs[0], 1));
}

}  // namespace

Handle FilledLike(const Scope& scope, const Handle& like, float value) {
  const Handle scalar =
      like.dtype() == TF_FLOAT ? Handle::Of<float>({}, {value}) : Handle::Of<double>({}, {value});
  return Fill(scope, Indices(like.dims()), scalar.To(scope));
}

Handle Gradient(const GradientQuery& query) {
  const auto& [scope, op, inputs, input, upstream] = query;
  if (!op.definition) throw Error(TF_UNIMPLEMENTED, "a custom device's function has no gradient");
  const Handle& x = inputs[input];
  switch (op.code()) {
    case OpCode::kIdentity:
    case OpCode::kIdentityN:
      return upstream.To({scope.context, x.device()});
    case OpCode::kAdd:
    case OpCode::kAddV2:
    case OpCode::kFill:
      return Unbroadcast(scope, upstream, x);
    case OpCode::kSub:
      return Unbroadcast(scope, input == 0 ? upstream : Neg(scope, upstream), x);
    case OpCode::kMul:
      return Unbroadcast(scope, Mul(scope, upstream, inputs[1 - input]), x);
    case OpCode::kNeg:
      return Neg(scope, upstream);
    case OpCode::kRelu:
      return ReluGrad(scope, upstream, x);
    case OpCode::kReluGrad:
      return input == 0 ? ReluGrad(scope, upstream, inputs[1]) : FilledLike(scope, x, 0);
    case OpCode::kMatMul:
      return MatMulGradient(query);
    case OpCode::kSum:
      return SumGradient(query);
    case OpCode::kReshape:
      return Reshape(scope, upstream, Indices(x.dims()));
    default:
      throw Error(TF_UNIMPLEMENTED, std::string(op.definition->name) + " has no gradient");
  }
}

}  // namespace runtime::cc
