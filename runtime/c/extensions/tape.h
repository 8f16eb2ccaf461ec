/* Not in TensorFlow's C API: gradients of eager ops. */
#pragma once

#include "../eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TFE_Tape TFE_Tape;

/* Until it is deleted, the tape records each op and copy of the context that depends on a watched
 * handle. That includes those of its own gradients, so it can differentiate them again. */
TFE_Tape* TFE_NewTape(TFE_Context* context, TF_Status* status);
void TFE_DeleteTape(TFE_Tape* tape);

/* The handle must be TF_FLOAT or TF_DOUBLE. */
void TFE_TapeWatch(TFE_Tape* tape, TFE_TensorHandle* handle, TF_Status* status);

/* For each source, the gradient of the sum of `target` times `weights`, or NULL if the target does
 * not depend on it. `weights` has the target's type and shape, and NULL means ones. */
void TFE_TapeGradient(TFE_Tape* tape, TFE_TensorHandle* target, TFE_TensorHandle* weights,
                      TFE_TensorHandle** sources, int num_sources, TFE_TensorHandle** gradients,
                      TF_Status* status);

#ifdef __cplusplus
}
#endif
