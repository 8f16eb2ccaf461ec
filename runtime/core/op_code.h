#pragma once

namespace runtime {

enum class OpCode {
#define RUNTIME_OP(name, ...) k##name,
#include "runtime/ops/definitions.inc"
#undef RUNTIME_OP
};

}  // namespace runtime
