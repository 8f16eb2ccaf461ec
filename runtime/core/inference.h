// The rules that runtime/ops/table.bzl names. Eager ops, graphs and TFE_InferShapes share them.
#pragma once

#include "runtime/core/ops.h"

namespace runtime {

using TypeRule = Types(const Operation& op, const Types& inputs);
TypeRule SameType, EachType, DeclaredType, ReplicaTypes;

using Shapes = std::vector<PartialShape>;
using ShapeRule = Shapes(const Operation& op, const Specs& inputs);
ShapeRule SameShapes, CommonShape, BroadcastShape, MatMulShape, SumShape, ReshapeShape, ConstShape,
    DeclaredShape, ReplicaShapes;

}  // namespace runtime
