#include "runtime/core/shape.h"

#include "runtime/core/error.h"

namespace runtime {

int64_t ElementCount(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
      throw InvalidArgument("shape " + ToString(shape) + " is negative or too large");
    }
  }
  return count;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto size = result.end() - shorter.size();
  for (int64_t other : shorter) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1 && other != *size) {
      throw InvalidArgument("incompatible shapes " + ToString(a) + " and " + ToString(b));
    }
    ++size;
  }
  return result;
}

std::string ToString(const Shape& shape) {
  std::string sizes;
  for (int64_t size : shape) sizes += (sizes.empty() ? "" : ",") + std::to_string(size);
  return "[" + sizes + "]";
}

}  // namespace runtime
