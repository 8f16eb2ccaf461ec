#include "runtime/tpu/compiler.h"

namespace runtime::tpu {
namespace {

Error Absent() { return {TF_FAILED_PRECONDITION, "this build has no TPU support"}; }

}  // namespace

void RequireCompiler() { throw Absent(); }

Program Compile(const std::string&, const Function&, const std::vector<Shape>&) { throw Absent(); }

Layout LayoutOf(const std::string&, TF_DataType, const Shape&) { throw Absent(); }

}  // namespace runtime::tpu
