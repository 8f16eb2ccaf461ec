// The rules that runtime/ops/table.bzl names. Eager ops, graphs and TFE_InferShapes share them.
#pragma once

#include "runtime/core/ops.h"

namespace runtime {

using TypeRule = Types(const Operation& op, const Types& inputs);
TypeRule SameType, EachType, ComputedType, NumberType, EqualType, LessType, BoolType, IndexType,
    StringType, DeclaredType, ReplicaTypes;

using Shapes = std::vector<PartialShape>;
using ShapeRule = Shapes(const Operation& op, const Specs& inputs);
ShapeRule SameShapes, CommonShape, BroadcastShape, MatMulShape, SumShape, ReshapeShape, FillShape,
    RankShape, FormatShape, ConstShape, DeclaredShape, ReplicaShapes;

// A StringFormat's template, split at its placeholders.
std::vector<std::string> TemplateParts(const Operation& op);

}  // namespace runtime
