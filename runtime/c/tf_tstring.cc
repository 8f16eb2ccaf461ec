// A program that was compiled with TensorFlow's headers reads and writes this layout itself.
#include "runtime/c/tf_tstring.h"

#include <cstdlib>
#include <cstring>

namespace {

// The two lowest bits say where the bytes are, and the bits above them give the size.
enum Storage { kInline, kHeap, kAtOffset, kBorrowed };

constexpr size_t kMaxInline = sizeof(TF_TString) - 2;  // less the first byte and a final zero

// A caller's buffer need not be aligned.
uint64_t Word(const TF_TString* string, int index) {
  uint64_t word;
  std::memcpy(&word, reinterpret_cast<const char*>(string) + index * sizeof word, sizeof word);
  return word;
}

Storage StorageOf(const TF_TString* string) { return static_cast<Storage>(Word(string, 0) & 3); }

}  // namespace

void TF_StringInit(TF_TString* string) {
  if (string) *string = {};
}

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  if (!string) return;
  TF_TString copy{};
  if (bytes && size <= kMaxInline) {
    copy.words[0] = size << 2 | kInline;
    std::memcpy(reinterpret_cast<char*>(&copy) + 1, bytes, size);
  } else if (void* heap = bytes && size < SIZE_MAX / 4 ? std::calloc(size + 1, 1) : nullptr) {
    copy = {{size << 2 | kHeap, size, reinterpret_cast<uint64_t>(std::memcpy(heap, bytes, size))}};
  }
  TF_StringDealloc(string);  // only now, since `bytes` can be its own
  *string = copy;
}

void TF_StringDealloc(TF_TString* string) {
  if (!string || StorageOf(string) != kHeap) return;
  std::free(reinterpret_cast<void*>(Word(string, 2)));
  *string = {};
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  if (!string) return nullptr;
  const char* start = reinterpret_cast<const char*>(string);
  switch (StorageOf(string)) {
    case kInline:
      return start + 1;
    case kAtOffset:
      return start + (Word(string, 0) >> 32);
    default:
      return reinterpret_cast<const char*>(Word(string, StorageOf(string) == kHeap ? 2 : 1));
  }
}

size_t TF_StringGetSize(const TF_TString* string) {
  if (!string) return 0;
  switch (StorageOf(string)) {
    case kInline:
      return static_cast<uint8_t>(Word(string, 0)) >> 2;
    case kAtOffset:
      return static_cast<uint32_t>(Word(string, 0)) >> 2;
    default:
      return Word(string, 0) >> 2;
  }
}
