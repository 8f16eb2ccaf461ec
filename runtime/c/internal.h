// What the C API's implementation files share.
#pragma once

#include <new>
#include <string>
#include <type_traits>

#include "runtime/c/tf_status.h"
#include "runtime/core/error.h"
#include "runtime/core/tensor.h"

struct TF_Tensor {
  runtime::Tensor value;
};

namespace runtime {

template <typename T>
T& Required(T* pointer, const char* what) {
  if (!pointer) throw InvalidArgument(std::string(what) + " is null");
  return *pointer;
}

// Runs `body` and reports in `status`, so that no exception reaches a C caller.
template <typename Body>
void Guarded(TF_Status* status, Body body) noexcept {
  try {
    body();
    TF_SetStatus(status, TF_OK, "");
  } catch (const Error& error) {
    TF_SetStatus(status, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    TF_SetStatus(status, TF_INTERNAL, error.what());
  }
}

template <typename Body, typename Result = std::invoke_result_t<Body>>
Result Guarded(TF_Status* status, std::common_type_t<Result> on_error, Body body) noexcept {
  Result result = on_error;
  Guarded(status, [&] { result = body(); });
  return result;
}

}  // namespace runtime
