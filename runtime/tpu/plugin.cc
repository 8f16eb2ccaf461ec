#include "runtime/tpu/plugin.h"

#include <dlfcn.h>

#include <cstdlib>

namespace runtime::tpu {
namespace {

void Check(const PJRT_Api& api, PJRT_Error* error) {
  if (!error) return;
  PJRT_Error_Message_Args message{sizeof message, nullptr, error, nullptr, 0};
  api.PJRT_Error_Message(&message);
  PJRT_Error_GetCode_Args code{sizeof code, nullptr, error, PJRT_Error_Code_UNKNOWN};
  api.PJRT_Error_GetCode(&code);
  // The two APIs number their codes alike.
  const Error copy(static_cast<TF_Code>(code.code), {message.message, message.message_size});
  PJRT_Error_Destroy_Args destroy{sizeof destroy, nullptr, error};
  api.PJRT_Error_Destroy(&destroy);
  throw copy;
}

// Left to itself, libtpu asks a cloud's metadata address about the machine, and takes a lock and a
// log folder that all its processes share. Only a TPU's own host has a use for that.
void KeepLibtpuToItself() {
  const char* on_host = std::getenv("RUNTIME_TPU_HOST");
  if (on_host && std::string(on_host) == "1") return;
  setenv("TPU_SKIP_MDS_QUERY", "1", /*overwrite=*/true);
  setenv("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", /*overwrite=*/false);
  setenv("TPU_LOG_DIR", "disabled", /*overwrite=*/false);
}

const PJRT_Api* Load() {
  const char* configured = std::getenv("TPU_LIBRARY_PATH");
  const std::string path = configured && *configured ? configured : "libtpu.so";
  const auto unusable = [](const std::string& why) {
    return Error(TF_FAILED_PRECONDITION, why + "; set TPU_LIBRARY_PATH to a libtpu.so");
  };
  KeepLibtpuToItself();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw unusable(dlerror());
  const auto get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* api = get_api ? get_api() : nullptr;
  if (!api) throw unusable(path + " is not a PJRT plugin");
  if (api->pjrt_api_version.major_version != PJRT_API_MAJOR ||
      api->pjrt_api_version.minor_version < PJRT_API_MINOR) {
    throw unusable(path + " lacks PJRT " + std::to_string(PJRT_API_MAJOR) + "." +
                   std::to_string(PJRT_API_MINOR));
  }
  PJRT_Plugin_Initialize_Args args{sizeof args, nullptr};
  Check(*api, api->PJRT_Plugin_Initialize(&args));
  return api;
}

}  // namespace

const PJRT_Api& Plugin() {
  static const PJRT_Api* const api = Load();
  return *api;
}

void Check(PJRT_Error* error) { Check(Plugin(), error); }

PJRT_Buffer_Type ElementType(TF_DataType dtype) {
  if (Computed(dtype) == TF_BOOL) return PJRT_Buffer_Type_PRED;
  if (IsFloating(dtype)) return dtype == TF_FLOAT ? PJRT_Buffer_Type_F32 : PJRT_Buffer_Type_F64;
  return dtype == TF_INT32 ? PJRT_Buffer_Type_S32 : PJRT_Buffer_Type_S64;
}

PJRT_Program AsProgram(const std::string& stablehlo) {
  return {sizeof(PJRT_Program), nullptr, const_cast<char*>(stablehlo.data()),
          stablehlo.size(),     "mlir",  4};
}

}  // namespace runtime::tpu
