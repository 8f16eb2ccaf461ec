#include <algorithm>

#include "runtime/cuda/launch.h"
#include "runtime/kernels/kernels.h"

namespace runtime::cuda {

using kernels::kMaxBlocks;
using kernels::kThreadsInBlock;

// Static, since nvcc names an anonymous namespace differently in each build.
template <typename Kernel>
static __global__ void ForEach(const __grid_constant__ Kernel kernel, int64_t count) {
  const int64_t threads = gridDim.x * kThreadsInBlock;
  for (int64_t i = blockIdx.x * kThreadsInBlock + threadIdx.x; i < count; i += threads) kernel(i);
}

template <typename Kernel>
cudaError_t Launch(const Kernel& kernel, int64_t count) {
  const int64_t blocks = std::min((count - 1) / kThreadsInBlock + 1, kMaxBlocks);
  cudaGetLastError();  // or else an earlier failure to allocate would count as this launch's
  ForEach<<<blocks, kThreadsInBlock>>>(kernel, count);
  const cudaError_t launched = cudaGetLastError();
  return launched == cudaSuccess ? cudaDeviceSynchronize() : launched;
}

#define FOR_NUMBERS(T)                                                  \
  template cudaError_t Launch(const kernels::Elementwise<T>&, int64_t); \
  template cudaError_t Launch(const kernels::MatMul<T>&, int64_t);      \
  template cudaError_t Launch(const kernels::Sum<T>&, int64_t)

FOR_NUMBERS(float);
FOR_NUMBERS(double);
FOR_NUMBERS(uint32_t);
FOR_NUMBERS(uint64_t);
template cudaError_t Launch(const kernels::Elementwise<uint8_t>&, int64_t);

}  // namespace runtime::cuda
