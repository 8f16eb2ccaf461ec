// The process's one PJRT plugin, and calling it.
#pragma once

#include <pjrt_c_api.h>

#include <memory>
#include <string>
#include <string_view>

#include "runtime/core/data_type.h"
#include "runtime/core/status.h"

namespace runtime::tpu {

// Loads $TPU_LIBRARY_PATH, or else libtpu.so. Throws TF_FAILED_PRECONDITION if it cannot.
const PJRT_Api& Plugin();

// Throws the error, if there is one.
void Check(PJRT_Error* error);

// Each PJRT function takes one struct, which starts with its size and also receives the results.
template <typename Args, typename Fill>
Args Call(PJRT_Error* (*function)(Args*), Fill fill) {
  Args args{};
  args.struct_size = sizeof args;
  fill(args);
  Check(function(&args));
  return args;
}

// Owns one of the plugin's objects. `destroy` takes it as `field` of its struct.
template <typename T, typename Args>
std::shared_ptr<T> Releasing(T* object, PJRT_Error* (*destroy)(Args*), T* Args::* field) {
  return {object, [=](T* owned) {
            Guarded(nullptr, [&] { Call(destroy, [&](Args& args) { args.*field = owned; }); });
          }};
}

PJRT_Buffer_Type ElementType(TF_DataType dtype);

// It refers to `stablehlo`, which has to outlive it.
PJRT_Program AsProgram(const std::string& stablehlo);

// A CompileOptionsProto: one replica, one partition, and fit for any one device.
inline constexpr std::string_view kCompileOptions = "\x1a\x04\x20\x01\x28\x01\x20\x01";

}  // namespace runtime::tpu
