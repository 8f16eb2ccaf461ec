#include "runtime/core/shape.h"

#include "runtime/core/arguments.h"

namespace runtime {

PartialShape ToPartialShape(const int64_t* dims, int num_dims) {
  if (num_dims == kUnknown) return std::nullopt;
  if (num_dims < 0 || num_dims > kMaxRank) {
    throw InvalidArgument("a rank is 0 to " + std::to_string(kMaxRank) + ", not " +
                          std::to_string(num_dims));
  }
  const Shape shape = ToVector(dims, num_dims, "dims");
  Shape smallest = shape;
  for (int64_t& size : smallest) size = size == kUnknown ? 0 : size;
  ElementCount(smallest);
  return shape;
}

bool IsFullyKnown(const PartialShape& shape) {
  if (!shape) return false;
  for (int64_t size : *shape) {
    if (size == kUnknown) return false;
  }
  return true;
}

int64_t ElementCount(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    throw InvalidArgument("a shape has at most " + std::to_string(kMaxRank) + " dimensions");
  }
  // A zero does not excuse the others, whose product is still a stride.
  int64_t product = 1;
  bool is_empty = false;
  for (int64_t size : shape) {
    is_empty |= size == 0;
    if (size < 0 || (size > 0 && __builtin_mul_overflow(product, size, &product))) {
      throw InvalidArgument("shape " + ToString(shape) + " is negative or too large");
    }
  }
  return is_empty ? 0 : product;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto size = result.end() - shorter.size();
  for (int64_t other : shorter) {
    if (*size == 1 || (*size == kUnknown && other != 1)) {
      *size = other;
    } else if (other != 1 && other != kUnknown && other != *size) {
      throw InvalidArgument("incompatible shapes " + ToString(a) + " and " + ToString(b));
    }
    ++size;
  }
  return result;
}

PartialShape Merge(const PartialShape& a, const PartialShape& b) {
  if (!a || !b) return a ? a : b;
  Shape merged = *a;
  bool agree = a->size() == b->size();
  for (size_t i = 0; agree && i < merged.size(); ++i) {
    if (merged[i] == kUnknown) merged[i] = (*b)[i];
    agree = (*b)[i] == kUnknown || (*b)[i] == merged[i];
  }
  if (!agree) throw InvalidArgument("shapes " + ToString(a) + " and " + ToString(b) + " differ");
  return merged;
}

std::vector<bool> NamedAxes(const Shape& axes, size_t rank) {
  std::vector<bool> named(rank);
  for (int64_t axis : axes) {
    const size_t index = axis < 0 ? axis + rank : axis;
    if (index >= rank) {
      throw InvalidArgument("a tensor of rank " + std::to_string(rank) + " has no axis " +
                            std::to_string(axis));
    }
    if (named[index]) throw InvalidArgument("axis " + std::to_string(index) + " is named twice");
    named[index] = true;
  }
  return named;
}

std::string ToString(const PartialShape& shape) {
  if (!shape) return "<unknown>";
  std::string sizes;
  for (int64_t size : *shape) {
    sizes += (sizes.empty() ? "" : ",") + (size == kUnknown ? "?" : std::to_string(size));
  }
  return "[" + sizes + "]";
}

}  // namespace runtime
