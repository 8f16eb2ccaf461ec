#include "runtime/core/data_type.h"

#include "runtime/c/tf_tstring.h"
#include "runtime/core/error.h"

namespace runtime {
namespace {

struct DataType {
  TF_DataType dtype;
  const char* name;
  size_t size;
};

#define TYPE(dtype, size) {dtype, #dtype, size}
constexpr DataType kTypes[] = {
    TYPE(TF_FLOAT, 4),    TYPE(TF_DOUBLE, 8),    TYPE(TF_INT32, 4),
    TYPE(TF_INT64, 8),    TYPE(TF_BOOL, 1),      TYPE(TF_STRING, sizeof(TF_TString)),
    TYPE(TF_INT8, 1),     TYPE(TF_INT16, 2),     TYPE(TF_UINT8, 1),
    TYPE(TF_UINT16, 2),   TYPE(TF_UINT32, 4),    TYPE(TF_UINT64, 8),
    TYPE(TF_HALF, 2),     TYPE(TF_BFLOAT16, 2),  TYPE(TF_QINT8, 1),
    TYPE(TF_QINT16, 2),   TYPE(TF_QINT32, 4),    TYPE(TF_QUINT8, 1),
    TYPE(TF_QUINT16, 2),  TYPE(TF_COMPLEX64, 8), TYPE(TF_COMPLEX128, 16),
    TYPE(TF_RESOURCE, 0), TYPE(TF_VARIANT, 0),
};
#undef TYPE

const DataType* Find(TF_DataType dtype) {
  for (const DataType& type : kTypes) {
    if (type.dtype == dtype) return &type;
  }
  return nullptr;
}

}  // namespace

size_t SizeOf(TF_DataType dtype) {
  const DataType* type = Find(dtype);
  return type ? type->size : 0;
}

TF_DataType Supported(TF_DataType dtype) {
  if (SizeOf(dtype) > 0) return dtype;
  throw Error(Find(dtype) ? TF_UNIMPLEMENTED : TF_INVALID_ARGUMENT,
              "this runtime has no tensors of " + NameOf(dtype));
}

bool IsComputed(TF_DataType dtype) {
  return IsFloating(dtype) || IsIndexType(dtype) || dtype == TF_BOOL;
}

TF_DataType Computed(TF_DataType dtype) {
  if (IsComputed(dtype)) return dtype;
  throw Error(TF_UNIMPLEMENTED, "a tensor of " + NameOf(dtype) +
                                    " can only be held, on the CPU: compute with " +
                                    "TF_FLOAT, TF_DOUBLE, TF_INT32, TF_INT64 or TF_BOOL");
}

std::string NameOf(TF_DataType dtype) {
  const DataType* type = Find(dtype);
  return type ? type->name : "data type " + std::to_string(dtype);
}

}  // namespace runtime
