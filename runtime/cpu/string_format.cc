#include "runtime/cpu/string_format.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <limits>

#include "runtime/core/inference.h"

namespace runtime {
namespace {

// TensorFlow's choice of digits: few if they give the value back, and else enough for any value.
// Not by printf, whose decimal point depends on the program's locale.
template <typename T>
std::string Decimal(T value) {
  using Limits = std::numeric_limits<T>;
  char text[32], *end = text;
  for (int digits : {Limits::digits10, Limits::max_digits10}) {
    end = std::to_chars(text, std::end(text), value, std::chars_format::general, digits).ptr;
    T parsed = 0;
    std::from_chars(text, end, parsed);
    if (parsed == value) break;
  }
  return {text, end};
}

// As in C, but bytes past ASCII stay as they are.
std::string Quoted(const std::string& text) {
  const std::string special = "\n\r\t\"'\\", letters = "nrt\"'\\";
  std::string quoted = "\"";
  for (const unsigned char byte : text) {
    char escape[5];
    if (const size_t index = special.find(byte); index != std::string::npos) {
      quoted += {'\\', letters[index]};
    } else if (byte < ' ' || byte == 127) {
      quoted.append(escape, std::sprintf(escape, "\\%03o", byte));
    } else {
      quoted += byte;
    }
  }
  return quoted + "\"";
}

std::string Element(const Tensor& tensor, int64_t i) {
  switch (tensor.dtype()) {
    case TF_FLOAT:
      return Decimal(tensor.data<float>()[i]);
    case TF_DOUBLE:
      return Decimal(tensor.data<double>()[i]);
    case TF_INT8:
      return std::to_string(tensor.data<int8_t>()[i]);
    case TF_INT16:
      return std::to_string(tensor.data<int16_t>()[i]);
    case TF_INT32:
      return std::to_string(tensor.data<int32_t>()[i]);
    case TF_INT64:
      return std::to_string(tensor.data<int64_t>()[i]);
    case TF_BOOL:
    case TF_UINT8:
      return std::to_string(tensor.data<uint8_t>()[i]);
    case TF_UINT16:
      return std::to_string(tensor.data<uint16_t>()[i]);
    case TF_UINT32:
      return std::to_string(tensor.data<uint32_t>()[i]);
    case TF_UINT64:
      return std::to_string(tensor.data<uint64_t>()[i]);
    case TF_STRING:
      return Quoted(tensor.StringAt(i));
    default:
      throw Error(TF_UNIMPLEMENTED, "StringFormat cannot print " + NameOf(tensor.dtype()));
  }
}

// Slice number `slice` of those that start at dimension `depth`. It shows `kept` items at each end
// of a dimension.
std::string Slice(const Tensor& tensor, size_t depth, int64_t slice, int64_t kept) {
  const Shape& shape = tensor.shape();
  if (depth == shape.size()) return Element(tensor, slice);
  const size_t inner = shape.size() - depth - 1;
  const std::string gap = inner ? std::string(inner, '\n') + std::string(depth + 1, ' ') : " ";
  const int64_t size = shape[depth];
  std::string text = "[";
  for (int64_t i = 0; i < size; ++i) {
    const bool is_left_out = i == kept && i < size - kept;
    if (i > 0 || is_left_out) text += gap;
    text += is_left_out ? "..." : Slice(tensor, depth + 1, slice * size + i, kept);
    if (is_left_out) i = size - kept - 1;
  }
  return text + "]";
}

}  // namespace

Tensor StringFormat(const Operation& op, const std::vector<Tensor>& inputs) {
  const std::vector<std::string> parts = TemplateParts(op);
  const int64_t summarize = op.GetOr<int64_t>("summarize", 3);
  std::string text = parts[0];
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int64_t count = inputs[i].element_count();
    text += Slice(inputs[i], 0, 0, summarize < 0 ? count : std::min(summarize, count));
    text += parts[i + 1];
  }
  const Tensor result(TF_STRING, {});
  result.SetString(0, text);
  return result;
}

}  // namespace runtime
