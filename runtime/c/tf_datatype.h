/* The element types, with TensorFlow's numbers. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
/* A fixed width keeps it defined when a C caller passes a number that is not listed. */
typedef enum TF_DataType : unsigned {
#else
typedef enum TF_DataType {
#endif
  TF_FLOAT = 1,
  TF_INT32 = 3
} TF_DataType;

/* Bytes an element, or 0 for an unsupported type. */
size_t TF_DataTypeSize(TF_DataType dtype);

#ifdef __cplusplus
}
#endif
