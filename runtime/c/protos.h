// Writing TensorFlow's protocol buffers. The runtime reads none, and links no library for them.
#pragma once

#include <string>
#include <vector>

#include "runtime/c/tf_buffer.h"
#include "runtime/core/function.h"

namespace runtime {

std::string AttrValueProto(const Attribute& attribute);
std::string NodeDefProto(const Node& node, const std::vector<std::string>& inputs);
std::string FunctionDefProto(const Function& function);
std::string TensorPropertiesProto(const TensorSpec& spec, bool with_value);

// Gives a caller's empty buffer a copy of the bytes.
void FillBuffer(TF_Buffer* buffer, const std::string& bytes);

}  // namespace runtime
