#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace runtime::cuda {

// Runs a kernel of runtime/kernels on the current GPU, and waits for it.
template <typename Kernel>
cudaError_t Launch(const Kernel& kernel, int64_t count);

}  // namespace runtime::cuda
