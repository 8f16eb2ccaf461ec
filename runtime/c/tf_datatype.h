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
  /* Ops compute with these, on any device. */
  TF_FLOAT = 1,
  TF_DOUBLE = 2,
  TF_INT32 = 3,
  TF_INT64 = 9,
  TF_BOOL = 10, /* one byte, which is 0 or 1 */

  /* A tensor on the CPU can hold these. */
  TF_UINT8 = 4,
  TF_INT16 = 5,
  TF_INT8 = 6,
  TF_STRING = 7, /* a TF_TString */
  TF_COMPLEX64 = 8,
  TF_COMPLEX = TF_COMPLEX64,
  TF_QINT8 = 11,
  TF_QUINT8 = 12,
  TF_QINT32 = 13,
  TF_BFLOAT16 = 14,
  TF_QINT16 = 15,
  TF_QUINT16 = 16,
  TF_UINT16 = 17,
  TF_COMPLEX128 = 18,
  TF_HALF = 19,
  TF_UINT32 = 22,
  TF_UINT64 = 23,

  /* No tensor has these. */
  TF_RESOURCE = 20,
  TF_VARIANT = 21
} TF_DataType;

/* Bytes an element. It is 0 for TF_STRING, and for a type that no tensor has. */
size_t TF_DataTypeSize(TF_DataType dtype);

#ifdef __cplusplus
}
#endif
