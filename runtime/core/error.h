#pragma once

#include <stdexcept>
#include <string>

#include "runtime/c/tf_status.h"

namespace runtime {

// Thrown inside the runtime. The C API turns it into a TF_Status.
class Error : public std::runtime_error {
 public:
  Error(TF_Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  TF_Code code() const { return code_; }

 private:
  TF_Code code_;
};

inline Error InvalidArgument(const std::string& message) { return {TF_INVALID_ARGUMENT, message}; }

}  // namespace runtime
