#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runtime {

using Shape = std::vector<int64_t>;

// Nothing if the rank is unknown. A dimension can be kUnknown.
using PartialShape = std::optional<Shape>;

inline constexpr int64_t kUnknown = -1;
inline constexpr int kMaxRank = 254;  // as in TensorFlow

// From a C caller's words, where a rank of -1 is unknown. Throws if no tensor can have it.
PartialShape ToPartialShape(const int64_t* dims, int num_dims);

bool IsFullyKnown(const PartialShape& shape);

// Throws if a dimension is negative, or if the dimensions are too many or too large.
int64_t ElementCount(const Shape& shape);

// The shape of an elementwise result, by NumPy's rules. Throws if there is none.
Shape Broadcast(const Shape& a, const Shape& b);

// All that two descriptions of one shape say. Throws if they disagree.
PartialShape Merge(const PartialShape& a, const PartialShape& b);

// Whether `axes`, which may count from the end, names each dimension.
std::vector<bool> NamedAxes(const Shape& axes, size_t rank);

std::string ToString(const PartialShape& shape);

}  // namespace runtime
