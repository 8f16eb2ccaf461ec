// Clients such as cppflow name these in their headers, even in programs that never call them.
#include <new>

#include "runtime/c/c_api.h"

struct TF_SessionOptions {};
struct TF_ImportGraphDefOptions {};

namespace {

TF_Session* NoSession(TF_Status* status) {
  TF_SetStatus(status, TF_UNIMPLEMENTED,
               "this runtime has no sessions and loads no models: to run a graph, give it to "
               "TF_GraphToFunction and call the function with TFE_Execute");
  return nullptr;
}

}  // namespace

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

TF_Session* TF_NewSession(TF_Graph*, const TF_SessionOptions*, TF_Status* status) {
  return NoSession(status);
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions*, const TF_Buffer*, const char*,
                                         const char* const*, int, TF_Graph*, TF_Buffer*,
                                         TF_Status* status) {
  return NoSession(status);
}

void TF_SessionRun(TF_Session*, const TF_Buffer*, const TF_Output*, TF_Tensor* const*, int,
                   const TF_Output*, TF_Tensor**, int, const TF_Operation* const*, int, TF_Buffer*,
                   TF_Status* status) {
  NoSession(status);
}

// A client cleans up after the refusal, and one that checks this status in a destructor would
// abort.
void TF_DeleteSession(TF_Session*, TF_Status* status) { TF_SetStatus(status, TF_OK, ""); }

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_GraphImportGraphDef(TF_Graph*, const TF_Buffer*, const TF_ImportGraphDefOptions*,
                            TF_Status* status) {
  TF_SetStatus(status, TF_UNIMPLEMENTED,
               "this runtime cannot read a GraphDef: build the graph with TF_NewOperation");
}
