// The structs that several of the C API's files share.
#pragma once

#include <memory>
#include <vector>

#include "runtime/c/c_api_experimental.h"
#include "runtime/core/arguments.h"
#include "runtime/core/device.h"
#include "runtime/core/function.h"
#include "runtime/core/status.h"

struct TF_Tensor {
  runtime::Tensor value;
};

struct TF_Function {
  std::shared_ptr<const runtime::Function> function;
};

struct TF_DeviceList {
  std::vector<const runtime::Device*> devices;
};

namespace runtime {

std::vector<PartialShape> ShapesOf(const TF_ShapeAndTypeList* list);

// Keeps the first fault of the setters that have no status, until a call that has one.
class DeferredError {
 public:
  template <typename Body>
  void Try(Body body) noexcept {
    try {
      body();
    } catch (const std::exception&) {
      if (!error_) error_ = std::current_exception();
    }
  }

  void Rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

}  // namespace runtime
