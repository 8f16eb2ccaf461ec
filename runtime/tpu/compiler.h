// Compiling ahead of time. no_compiler.cc stands in for compiler.cc in builds without TPU support.
#pragma once

#include <string>
#include <vector>

#include "runtime/core/function.h"

namespace runtime::tpu {

struct Program {
  std::string serialized;
  std::string fingerprint;
};

struct Layout {
  Shape minor_to_major;
  Shape padded;
  int64_t bytes;
};

// Throws TF_FAILED_PRECONDITION with the reason if there is none. So do the others.
void RequireCompiler();

Program Compile(const std::string& topology, const Function& function,
                const std::vector<Shape>& inputs);

Layout LayoutOf(const std::string& topology, TF_DataType dtype, const Shape& shape);

}  // namespace runtime::tpu
