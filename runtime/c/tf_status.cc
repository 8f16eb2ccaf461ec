#include "runtime/c/tf_status.h"

#include <new>
#include <string>

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }

void TF_DeleteStatus(TF_Status* status) { delete status; }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  if (!status) return;
  status->code = code;
  status->message = code != TF_OK && message ? message : "";
}

TF_Code TF_GetCode(const TF_Status* status) { return status ? status->code : TF_INVALID_ARGUMENT; }

const char* TF_Message(const TF_Status* status) {
  return status ? status->message.c_str() : "status is null";
}
