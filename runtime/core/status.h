// Errors are exceptions inside the runtime, and a TF_Status at its edge.
#pragma once

#include <new>
#include <type_traits>

#include "runtime/core/error.h"

namespace runtime {

// Call it while an exception is being handled.
inline void ReportException(TF_Status* status) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    TF_SetStatus(status, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    TF_SetStatus(status, TF_INTERNAL, error.what());
  }
}

// Runs `body` and reports in `status`, so that no exception reaches a C caller.
template <typename Body>
void Guarded(TF_Status* status, Body body) noexcept {
  try {
    body();
    TF_SetStatus(status, TF_OK, "");
  } catch (const std::exception&) {
    ReportException(status);
  }
}

template <typename Body, typename Result = std::invoke_result_t<Body>>
Result Guarded(TF_Status* status, std::common_type_t<Result> on_error, Body body) noexcept {
  Result result = on_error;
  Guarded(status, [&] { result = body(); });
  return result;
}

// The other way round: a status to give to a C function, and then to turn into an exception.
class Status {
 public:
  Status() = default;
  Status(const Status&) = delete;
  ~Status() { TF_DeleteStatus(status_); }

  operator TF_Status*() const { return status_; }

  void Check() const {
    if (TF_GetCode(status_) != TF_OK) throw Error(TF_GetCode(status_), TF_Message(status_));
  }

 private:
  TF_Status* status_ = TF_NewStatus();
};

// Calls a C function whose last parameter is a status.
template <typename Result, typename... Parameters, typename... Arguments>
Result Checked(Result (*function)(Parameters...), Arguments&&... arguments) {
  const Status status;
  if constexpr (std::is_void_v<Result>) {
    function(arguments..., status);
    status.Check();
  } else {
    const Result result = function(arguments..., status);
    status.Check();
    return result;
  }
}

}  // namespace runtime
