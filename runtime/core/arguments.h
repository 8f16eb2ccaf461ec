// Checking what a C caller passed.
#pragma once

#include <string>
#include <vector>

#include "runtime/core/error.h"

namespace runtime {

template <typename T>
T& Required(T* pointer, const char* what) {
  if (!pointer) throw InvalidArgument(std::string(what) + " is null");
  return *pointer;
}

inline std::string RequiredText(const char* text, const char* what) {
  return &Required(text, what);
}

inline std::string ToBytes(const void* data, size_t length) {
  return length == 0 ? "" : std::string(&Required(static_cast<const char*>(data), "data"), length);
}

// A C caller's array.
template <typename T>
std::vector<T> ToVector(const T* items, int count, const char* what) {
  if (count < 0) throw InvalidArgument(std::string("the length of ") + what + " is negative");
  if (count > 0) Required(items, what);
  return std::vector<T>(items, items + count);
}

inline void CheckIndex(int index, size_t count, const char* what,
                       TF_Code code = TF_INVALID_ARGUMENT) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    throw Error(code, std::string("there is no ") + what + " " + std::to_string(index) + ", only " +
                          std::to_string(count));
  }
}

// The item at a C caller's index.
template <typename Items>
auto& ItemAt(Items& items, int index, const char* what, TF_Code code = TF_INVALID_ARGUMENT) {
  CheckIndex(index, items.size(), what, code);
  return items[index];
}

}  // namespace runtime
