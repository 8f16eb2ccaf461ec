#pragma once

#include "runtime/testing/eager.h"

namespace runtime::cc {

// A function of two matrices that can be multiplied, with each op that can be compiled.
inline Owned<TF_Function> EveryOp(TF_DataType dtype) {
  Graph graph;
  const TF_Output x = graph.Input(dtype);
  const TF_Output bias = graph.Constant(dtype == TF_FLOAT ? Floats({1}, {0.1f}) : Vector({3}));
  TF_Output y = graph.Apply("MatMul", {x, graph.Input(dtype)});
  for (const char* op : {"Add", "AddV2", "Sub", "Mul"}) y = graph.Apply(op, {y, bias});
  for (const char* op : {"Neg", "Identity", "IdentityN", "Relu"}) y = graph.Apply(op, {y});
  y = graph.Apply("ReluGrad", {y, y});
  y = graph.Apply(
      "Mul", {y, graph.Apply("Fill", {graph.Apply("Shape", {y}),
                                      graph.Apply("Sum", {bias, graph.Constant(Vector({0}))})})});
  TF_Output flags = graph.Apply("LogicalNot", {graph.Apply("Less", {y, bias})});
  flags = graph.Apply("LogicalAnd", {flags, graph.Apply("Equal", {y, bias})});
  flags = graph.Apply("LogicalOr", {flags, graph.Constant(Handle::Of<Bool>({1}, {0}))});
  y = graph.Apply("Reshape", {y, graph.Constant(Vector({2, -1}))});
  return graph.ToFunction("EveryOp",
                          {graph.Apply("Sum", {y, graph.Constant(Vector({1}))}), x, flags});
}

}  // namespace runtime::cc
