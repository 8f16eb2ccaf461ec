#include "runtime/c/extensions/tpu.h"

#include <algorithm>

#include "runtime/c/internal.h"
#include "runtime/tpu/compiler.h"

using namespace runtime;

struct TF_TpuProgram {
  tpu::Program program;
};

bool TF_TpuIsCompilationEnabled() {
  return Guarded(nullptr, false, [] { return tpu::RequireCompiler(), true; });
}

TF_TpuProgram* TF_TpuCompile(const char* topology, TF_Function* function,
                             const TF_ShapeAndTypeList* input_shapes, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    const Function& body = *Required(function, "function").function;
    std::vector<Shape> shapes;
    for (const PartialShape& shape : ShapesOf(input_shapes)) {
      if (!IsFullyKnown(shape)) throw InvalidArgument(ToString(shape) + " is not a whole shape");
      shapes.push_back(*shape);
    }
    if (shapes.size() != body.input_types.size()) {
      throw InvalidArgument("give one shape for each input of " + body.name);
    }
    return new TF_TpuProgram{tpu::Compile(RequiredText(topology, "topology"), body, shapes)};
  });
}

void TF_DeleteTpuProgram(TF_TpuProgram* program) { delete program; }

const void* TF_TpuProgramSerialized(const TF_TpuProgram* program, size_t* size) {
  if (size) *size = program ? program->program.serialized.size() : 0;
  return program ? program->program.serialized.data() : nullptr;
}

const char* TF_TpuProgramFingerprint(const TF_TpuProgram* program) {
  return program ? program->program.fingerprint.c_str() : nullptr;
}

int64_t TF_TpuShapeLayout(const char* topology, TF_DataType dtype, const int64_t* dims,
                          int num_dims, int64_t* minor_to_major, int64_t* padded_dims,
                          TF_Status* status) {
  return Guarded(status, -1, [&] {
    const Shape shape = ToVector(dims, num_dims, "dims");
    ByteSize(dtype, shape);  // throws if either is invalid
    if (num_dims > 0 && (!minor_to_major || !padded_dims)) {
      throw InvalidArgument("minor_to_major or padded_dims is null");
    }
    const tpu::Layout layout = tpu::LayoutOf(RequiredText(topology, "topology"), dtype, shape);
    std::copy(layout.minor_to_major.begin(), layout.minor_to_major.end(), minor_to_major);
    std::copy(layout.padded.begin(), layout.padded.end(), padded_dims);
    return layout.bytes;
  });
}
