#include "runtime/c/tf_buffer.h"

#include <cstdlib>
#include <cstring>
#include <new>

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  void* copy = bytes || length == 0 ? std::malloc(length > 0 ? length : 1) : nullptr;
  if (!copy) return nullptr;
  if (length > 0) std::memcpy(copy, bytes, length);
  const auto deallocator = [](void* data, size_t) { std::free(data); };
  TF_Buffer* buffer = new (std::nothrow) TF_Buffer{copy, length, deallocator};
  if (!buffer) std::free(copy);
  return buffer;
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer && buffer->data_deallocator) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return buffer ? *buffer : TF_Buffer{}; }
