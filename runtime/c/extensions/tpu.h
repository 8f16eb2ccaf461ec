/* Not in TensorFlow's C API: compiling for TPUs, which needs libtpu but no TPU.
 * A topology is a name such as "v4:2x2x1" or "v5e:2x2". */
#pragma once

#include <stdbool.h>

#include "../c_api_experimental.h"

#ifdef __cplusplus
extern "C" {
#endif

/* If not, the calls below give TF_FAILED_PRECONDITION and the reason. */
bool TF_TpuIsCompilationEnabled(void);

typedef struct TF_TpuProgram TF_TpuProgram;

/* For one core. Each input needs its whole shape, and its type is the function's. The axes of a
 * Sum and the sizes of a Reshape or a Fill must be constants, or come from a Shape. A device that
 * an operation requests has no effect. */
TF_TpuProgram* TF_TpuCompile(const char* topology, TF_Function* function,
                             const TF_ShapeAndTypeList* input_shapes, TF_Status* status);
void TF_DeleteTpuProgram(TF_TpuProgram* program);

/* The program owns both results. Equal programs have equal fingerprints, but not equal bytes. */
const void* TF_TpuProgramSerialized(const TF_TpuProgram* program, size_t* size);
const char* TF_TpuProgramFingerprint(const TF_TpuProgram* program);

/* How a TPU stores a tensor: its dimensions from the innermost out, and the size of each once it is
 * padded to whole tiles. Both arrays have room for `num_dims`. Returns the size in bytes. */
int64_t TF_TpuShapeLayout(const char* topology, TF_DataType dtype, const int64_t* dims,
                          int num_dims, int64_t* minor_to_major, int64_t* padded_dims,
                          TF_Status* status);

#ifdef __cplusplus
}
#endif
