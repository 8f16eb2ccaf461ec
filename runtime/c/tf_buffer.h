/* A block of bytes, which is most often a serialized protocol buffer. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length); /* or NULL */
} TF_Buffer;

/* An empty one. A function that fills a buffer takes no other. */
TF_Buffer* TF_NewBuffer(void);

/* It has a copy of the bytes. */
TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);

void TF_DeleteBuffer(TF_Buffer* buffer);
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

#ifdef __cplusplus
}
#endif
