// Each kernel computes one element of its output. The CPU calls it in a loop, and a GPU in threads.
// T is float, double, uint8_t for a bool, or the unsigned type with an integer's bits, which wraps
// where signed overflow is undefined.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/core/op_code.h"

#ifdef __CUDACC__
#define RUNTIME_ANYWHERE __host__ __device__
#else
#define RUNTIME_ANYWHERE
#endif

namespace runtime::kernels {

// A GPU's grid. With more elements than that, each thread computes several.
constexpr int64_t kThreadsInBlock = 256;
constexpr int64_t kMaxBlocks = 4096;

// A row-major walk over some of a tensor's dimensions.
struct Walk {
  // Only sizes of 2 or more are kept, and their product fits in 63 bits.
  static constexpr int kMaxRank = 62;

  int64_t count = 1;
  int rank = 0;
  int64_t sizes[kMaxRank];
  int64_t strides[kMaxRank];

  // The innermost comes first. A stride of 0 repeats an element.
  void AddDimension(int64_t size, int64_t stride) {
    count *= size;
    if (size < 2) return;
    sizes[rank] = size;
    strides[rank++] = stride;
  }

  RUNTIME_ANYWHERE int64_t Offset(int64_t step) const {
    int64_t offset = 0;
    for (int i = 0; i < rank; step /= sizes[i++]) offset += step % sizes[i] * strides[i];
    return offset;
  }
};

template <typename T>
using Signed = typename std::conditional_t<std::is_integral_v<T>, std::make_signed<T>,
                                           std::common_type<T>>::type;

template <typename T>
struct Elementwise {
  OpCode code;
  const T* a;
  const T* b;  // a again, for an op with one input
  Walk over_a, over_b;
  void* output;  // of bools for a comparison, and else of T

  RUNTIME_ANYWHERE void operator()(int64_t i) const {
    const T x = a[over_a.Offset(i)], y = b[over_b.Offset(i)];
    if (code == OpCode::kEqual) {
      static_cast<uint8_t*>(output)[i] = x == y;
    } else if (code == OpCode::kLess) {
      static_cast<uint8_t*>(output)[i] = static_cast<Signed<T>>(x) < static_cast<Signed<T>>(y);
    } else {
      static_cast<T*>(output)[i] = Apply(x, y);
    }
  }

  RUNTIME_ANYWHERE T Apply(T x, T y) const {
    switch (code) {
      case OpCode::kSub:
        return x - y;
      case OpCode::kMul:
        return x * y;
      case OpCode::kNeg:
        return -x;
      case OpCode::kRelu:
        return static_cast<Signed<T>>(x) < 0 ? 0 : x;  // this way round, NaN stays
      case OpCode::kReluGrad:
        return static_cast<Signed<T>>(y) > 0 ? x : 0;
      case OpCode::kLogicalAnd:
        return x && y;
      case OpCode::kLogicalOr:
        return x || y;
      case OpCode::kLogicalNot:
        return !x;
      case OpCode::kFill:
        return x;
      default:
        return x + y;
    }
  }
};

// A float would stop growing once the total dwarfs each term.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;

template <typename T>
struct MatMul {
  const T* a;
  const T* b;
  bool transpose_a, transpose_b;
  int64_t rows, inner, columns;
  T* output;

  RUNTIME_ANYWHERE void operator()(int64_t i) const {
    const int64_t row = i / columns;
    const int64_t column = i % columns;
    Total<T> total = 0;
    for (int64_t k = 0; k < inner; ++k) {
      total += a[transpose_a ? k * rows + row : row * inner + k] *
               b[transpose_b ? column * inner + k : k * columns + column];
    }
    output[i] = total;
  }
};

template <typename T>
struct Sum {
  const T* input;
  Walk kept, summed;
  T* output;

  RUNTIME_ANYWHERE void operator()(int64_t i) const {
    const int64_t first = kept.Offset(i);
    Total<T> total = 0;
    for (int64_t k = 0; k < summed.count; ++k) total += input[first + summed.Offset(k)];
    output[i] = total;
  }
};

}  // namespace runtime::kernels
