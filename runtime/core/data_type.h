#pragma once

#include <cstddef>
#include <string>

#include "runtime/c/tf_datatype.h"

namespace runtime {

// The bytes of an element in a tensor. Zero for a type that no tensor has.
size_t SizeOf(TF_DataType dtype);

// Throws for a type that no tensor has.
TF_DataType Supported(TF_DataType dtype);

// Whether there are kernels for it. A tensor of any other type stays on the CPU.
bool IsComputed(TF_DataType dtype);

// Throws if there are none.
TF_DataType Computed(TF_DataType dtype);

inline bool IsIndexType(TF_DataType dtype) { return dtype == TF_INT32 || dtype == TF_INT64; }
inline bool IsFloating(TF_DataType dtype) { return dtype == TF_FLOAT || dtype == TF_DOUBLE; }

std::string NameOf(TF_DataType dtype);

}  // namespace runtime
