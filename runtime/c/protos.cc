#include "runtime/c/protos.h"

#include <algorithm>
#include <new>

#include "runtime/core/arguments.h"

namespace runtime {
namespace {

// A message is its fields, one after another. Their numbers are those of TensorFlow's .proto files.
enum WireType { kVarint = 0, kLengthDelimited = 2, kFixed32 = 5 };

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::string Number(int field, int64_t value) {
  return Varint(field << 3 | kVarint) + Varint(value);
}

std::string Bytes(int field, const std::string& bytes) {
  return Varint(field << 3 | kLengthDelimited) + Varint(bytes.size()) + bytes;
}

std::string UnlessEmpty(int field, const std::string& bytes) {
  return bytes.empty() ? "" : Bytes(field, bytes);
}

std::string MapEntry(int field, const std::string& key, const std::string& value) {
  return Bytes(field, Bytes(1, key) + Bytes(2, value));
}

std::string ShapeProto(const PartialShape& shape) {
  if (!shape) return Number(/*unknown_rank*/ 3, true);
  std::string proto;
  for (int64_t size : *shape) proto += Bytes(/*dim*/ 2, Number(/*size*/ 1, size));
  return proto;
}

std::string TensorProto(const Tensor& tensor) {
  std::string proto = Number(/*dtype*/ 1, tensor.dtype()) + Bytes(2, ShapeProto(tensor.shape()));
  if (tensor.dtype() != TF_STRING) {
    return proto + Bytes(/*tensor_content*/ 4, {tensor.data<char>(), tensor.byte_size()});
  }
  for (int64_t i = 0; i < tensor.element_count(); ++i) {
    proto += Bytes(/*string_val*/ 8, tensor.StringAt(i));
  }
  return proto;
}

// An AttrValue and its ListValue have the same number for each kind.
std::string Field(const std::string& value) { return Bytes(2, value); }
std::string Field(int64_t value) { return Number(3, value); }
std::string Field(float value) {
  return Varint(4 << 3 | kFixed32) + std::string(reinterpret_cast<char*>(&value), sizeof value);
}
std::string Field(bool value) { return Number(5, value); }
std::string Field(TF_DataType value) { return Number(6, value); }
std::string Field(const PartialShape& value) { return Bytes(7, ShapeProto(value)); }
std::string Field(const Tensor& value) { return Bytes(8, TensorProto(value)); }

template <typename T>
std::string Field(const std::vector<T>& values) {
  std::string list;
  if constexpr (std::is_scalar_v<T>) {
    // Numbers are packed: they share one tag, which is each field's first byte.
    for (const T& value : values) list += Field(value).substr(1);
    return Bytes(1, UnlessEmpty(Field(T{})[0] >> 3, list));
  } else {
    for (const T& value : values) list += Field(value);
    return Bytes(1, list);
  }
}

std::string ArgDefProto(const std::string& name, TF_DataType dtype) {
  return Bytes(/*name*/ 1, name) + Number(/*type*/ 3, dtype);
}

// A node's inputs name arguments and other nodes alike, so the two must differ.
std::string ArgumentName(const Function& function, size_t index) {
  std::string name = "input_" + std::to_string(index);
  const auto has_it = [&](const Function::Step& step) { return step.name == name; };
  while (std::any_of(function.steps.begin(), function.steps.end(), has_it)) name += "_";
  return name;
}

}  // namespace

std::string AttrValueProto(const Attribute& attribute) {
  return std::visit([](const auto& value) { return Field(value); }, attribute);
}

std::string NodeDefProto(const Node& node, const std::vector<std::string>& inputs) {
  std::string proto = Bytes(/*name*/ 1, node.name) + Bytes(2, node.operation.definition->name);
  for (const std::string& input : inputs) proto += Bytes(/*input*/ 3, input);
  proto += UnlessEmpty(/*device*/ 4, node.device);
  for (const auto& [name, value] : node.operation.attributes) {
    proto += MapEntry(/*attr*/ 5, name, AttrValueProto(*value));
  }
  return proto + UnlessEmpty(/*experimental_type*/ 7, node.full_type);
}

std::string FunctionDefProto(const Function& function) {
  std::string signature = Bytes(/*name*/ 1, function.name), body;
  std::vector<std::string> arguments;
  for (TF_DataType dtype : function.input_types) {
    arguments.push_back(ArgumentName(function, arguments.size()));
    signature += Bytes(/*input_arg*/ 2, ArgDefProto(arguments.back(), dtype));
  }
  const auto add_node = [&](const Function::Step& step, const std::vector<std::string>& inputs) {
    body += Bytes(/*node_def*/ 3, NodeDefProto(step, inputs));
    const std::string prefix = step.name + ":" + step.operation.definition->output_name + ":";
    std::vector<std::string> outputs;
    for (size_t i = 0; i < step.output_count; ++i) outputs.push_back(prefix + std::to_string(i));
    return outputs;
  };
  const std::vector<std::string> results = function.Evaluate(arguments, add_node);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = function.output_names[i];
    if (std::count(function.output_names.begin(), function.output_names.end(), name) > 1) {
      throw InvalidArgument(function.name + " has several outputs named " + name);
    }
    signature += Bytes(/*output_arg*/ 3, ArgDefProto(name, function.output_types[i]));
    body += MapEntry(/*ret*/ 4, name, results[i]);
  }
  return Bytes(/*signature*/ 1, signature) + body;
}

std::string TensorPropertiesProto(const TensorSpec& spec, bool with_value) {
  const std::string proto = Number(/*dtype*/ 1, spec.dtype) + Bytes(2, ShapeProto(spec.shape));
  return with_value && spec.value ? proto + Bytes(/*value*/ 3, TensorProto(*spec.value)) : proto;
}

void FillBuffer(TF_Buffer* buffer, const std::string& bytes) {
  if (Required(buffer, "the buffer").data) {
    throw InvalidArgument("the buffer is not empty: pass one from TF_NewBuffer");
  }
  TF_Buffer* copy = TF_NewBufferFromString(bytes.data(), bytes.size());
  if (!copy) throw std::bad_alloc();
  std::swap(*buffer, *copy);
  delete copy;
}

}  // namespace runtime
