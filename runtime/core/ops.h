// What an op means on any device.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "runtime/core/error.h"
#include "runtime/core/op_code.h"
#include "runtime/core/tensor.h"

namespace runtime {

using Types = std::vector<TF_DataType>;
using Attribute = std::variant<bool, int64_t, float, TF_DataType, std::string, PartialShape, Tensor,
                               std::vector<bool>, std::vector<int64_t>, std::vector<float>, Types,
                               std::vector<std::string>, std::vector<PartialShape>>;

// Shared, since copying so large a variant would be compiled again in each file that copies an op.
using Attributes = std::map<std::string, std::shared_ptr<const Attribute>>;
std::shared_ptr<const Attribute> Shared(Attribute attribute);

// What is known of a tensor before it is computed.
struct TensorSpec {
  TF_DataType dtype{};
  PartialShape shape{};
  std::optional<Tensor> value{};
  PartialShape as_shape{};  // of a Shape op's output, whose value can be partly known

  // `tensor` is in host memory.
  static TensorSpec Of(const Tensor& tensor);
};
using Specs = std::vector<TensorSpec>;

Types TypesOf(const Specs& specs);

struct Operation;

// A row of runtime/ops/table.bzl.
struct OpDefinition {
  static constexpr int kList = -1;
  enum TypeAttribute { kNoT, kOneT, kListT };

  OpCode code;
  const char* name;
  int input_count;
  TypeAttribute type_attribute;
  size_t index_input;      // the position of its axes or sizes, which the host reads
  const char* index_type;  // their type attribute, or null if it has none
  const char* output_name;
  Types (*types)(const Operation&, const Types& data_inputs);
  std::vector<PartialShape> (*shapes)(const Operation&, const Specs& inputs);

  bool IsIndexInput(size_t position) const { return index_type && position == index_input; }

  // Those that follow from the types of its first inputs.
  Attributes InferredAttributes(const Types& inputs) const;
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
    if (const T* value = std::get_if<T>(found->second.get())) return value;
    throw Problem("its attribute " + name + " has the wrong kind of value");
  }

  template <typename T>
  const T& Get(const std::string& name) const {
    if (const T* value = Find<T>(name)) return *value;
    throw Problem("it needs the attribute " + name);
  }

  template <typename T>
  T GetOr(const std::string& name, const T& otherwise) const {
    return Find<T>(name) ? Get<T>(name) : otherwise;
  }

  bool Flag(const std::string& name) const { return GetOr(name, false); }

  // The index input, if there is one, is in host memory.
  Specs InputSpecs(const std::vector<Tensor>& inputs) const;

  Types OutputTypes(const Types& inputs) const;
  TF_DataType OutputType(const std::vector<Tensor>& inputs) const;  // of the first
  std::vector<PartialShape> OutputShapes(const Specs& inputs) const;
  Specs Outputs(const Specs& inputs) const;

  Error Problem(const std::string& what) const {
    return InvalidArgument(std::string(definition->name) + ": " + what);
  }
};

}  // namespace runtime
