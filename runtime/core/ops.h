// What an op means on any device.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "runtime/core/error.h"
#include "runtime/core/op_code.h"
#include "runtime/core/tensor.h"

namespace runtime {

using Types = std::vector<TF_DataType>;
using Attribute = std::variant<bool, int64_t, TF_DataType, Types, PartialShape, Tensor>;
using Attributes = std::map<std::string, Attribute>;

// What is known of a tensor before it is computed.
struct TensorSpec {
  TF_DataType dtype{};
  PartialShape shape{};
  std::optional<Shape> values{};  // of an int32 that can serve as axes or as a shape

  // `tensor` is in host memory.
  static TensorSpec WithValues(const Tensor& tensor);
};
using Specs = std::vector<TensorSpec>;

struct Operation;

// A row of runtime/ops/table.bzl.
struct OpDefinition {
  static constexpr int kList = -1;

  OpCode code;
  const char* name;
  int data_inputs;
  const char* index_type;  // if one more input follows, which the host reads: its type attribute
  Types (*types)(const Operation&, const Types& data_inputs);
  std::vector<PartialShape> (*shapes)(const Operation&, const Specs& inputs);

  bool IsIndexInput(size_t position) const {
    return index_type && position == static_cast<size_t>(data_inputs);
  }
};

// Null if there is no such op.
const OpDefinition* FindOp(const std::string& name);

Error NoSuchOp(const std::string& name, TF_Code code = TF_NOT_FOUND);

// One use of an op. Its checks throw if the inputs or attributes do not suit it.
struct Operation {
  const OpDefinition* definition;
  Attributes attributes;

  OpCode code() const { return definition->code; }

  // Null if it is not set.
  template <typename T>
  const T* Find(const std::string& name) const {
    const auto found = attributes.find(name);
    if (found == attributes.end()) return nullptr;
    if (const T* value = std::get_if<T>(&found->second)) return value;
    throw Problem("its attribute " + name + " has the wrong kind of value");
  }

  template <typename T>
  const T& Get(const std::string& name) const {
    if (const T* value = Find<T>(name)) return *value;
    throw Problem("it needs the attribute " + name);
  }

  bool Flag(const std::string& name) const { return Find<bool>(name) && Get<bool>(name); }

  // The index input, if there is one, is in host memory.
  Specs InputSpecs(const std::vector<Tensor>& inputs) const;

  Types OutputTypes(const Types& inputs) const;
  std::vector<PartialShape> OutputShapes(const Specs& inputs) const;
  Specs Outputs(const Specs& inputs) const;

  Error Problem(const std::string& what) const {
    return InvalidArgument(std::string(definition->name) + ": " + what);
  }
};

}  // namespace runtime
