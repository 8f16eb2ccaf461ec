#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace runtime {

using Shape = std::vector<int64_t>;

// Throws if a dimension is negative or the product overflows.
int64_t ElementCount(const Shape& shape);

// The shape of an elementwise result, by NumPy's rules. Throws if there is none.
Shape Broadcast(const Shape& a, const Shape& b);

std::string ToString(const Shape& shape);

}  // namespace runtime
