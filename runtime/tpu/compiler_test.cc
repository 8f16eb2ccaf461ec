// With the real libtpu, which compiles without a TPU.
#include <filesystem>

#include "runtime/c/extensions/tpu.h"
#include "runtime/testing/skip.h"
#include "runtime/tpu/every_op.h"

namespace runtime::cc {
namespace {

Owned<TF_TpuProgram> Compile(const char* topology, const Owned<TF_Function>& function,
                             const std::vector<Dims>& shapes) {
  const Owned<TF_ShapeAndTypeList> list(TF_NewShapeAndTypeList(shapes.size()),
                                        TF_DeleteShapeAndTypeList);
  for (size_t i = 0; i < shapes.size(); ++i) {
    TF_ShapeAndTypeListSetShape(list.get(), i, shapes[i].data(), shapes[i].size());
  }
  return {Checked(TF_TpuCompile, topology, function.get(), list.get()), TF_DeleteTpuProgram};
}

void CompilesEveryOp() {
  const auto fingerprint = [](const char* topology, TF_DataType dtype, int64_t rows) {
    const auto program = Compile(topology, EveryOp(dtype), {{rows, 16}, {16, 4}});
    size_t size = 0;
    CHECK(TF_TpuProgramSerialized(program.get(), &size) && size > 1000);
    return std::string(TF_TpuProgramFingerprint(program.get()));
  };
  const std::string first = fingerprint("v4:2x2x1", TF_FLOAT, 8);
  CHECK(first != fingerprint("v4:2x2x1", TF_FLOAT, 16));
  CHECK(first != fingerprint("v4:2x2x1", TF_INT32, 8));
  CHECK(first != fingerprint("v6e:2x2", TF_FLOAT, 8));
  CHECK(first == fingerprint("v4:2x2x1", TF_FLOAT, 8));
}

void RefusesWhatCannotBeCompiled() {
  const auto function = EveryOp(TF_FLOAT);
  for (const char* topology : {"", "v99:1x1", "v5e:3x7", "nonsense"}) {
    CHECK_THROWS(Compile(topology, function, {{8, 16}, {16, 4}}), TF_INVALID_ARGUMENT);
  }
  CHECK_THROWS(Compile("v5e:2x2", function, {{8, 16}}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Compile("v5e:2x2", function, {{-1, 16}, {16, 4}}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Compile("v5e:2x2", function, {{8, 16}, {15, 4}}), TF_INVALID_ARGUMENT);

  Graph negation;
  const auto negate = negation.ToFunction("F", {negation.Apply("Neg", {negation.Input(TF_FLOAT)})});
  CHECK_THROWS(Compile("v5e:2x2", negate, {{1 << 17, 1 << 17}}), TF_RESOURCE_EXHAUSTED);

  Graph graph;
  const TF_Output x = graph.Input(TF_FLOAT);
  const auto sum = graph.ToFunction("F", {graph.Apply("Sum", {x, graph.Input(TF_INT32)})});
  CHECK(Contains(MessageOf([&] { Compile("v5e:2x2", sum, {{4}, {}}); }), "must be a constant"));
}

bool HasLayout(const Dims& dims, const Dims& order, const Dims& padded, int64_t bytes) {
  Dims seen_order(dims.size()), seen_padded(dims.size());
  const int64_t seen = Checked(TF_TpuShapeLayout, "v4:2x2x1", TF_FLOAT, dims.data(), dims.size(),
                               seen_order.data(), seen_padded.data());
  return seen == bytes && seen_order == order && seen_padded == padded;
}

void ReportsLayouts() {
  CHECK(HasLayout({8, 128}, {1, 0}, {8, 128}, 4096));
  CHECK(HasLayout({9, 129}, {1, 0}, {16, 256}, 16384));
  CHECK(HasLayout({1000, 3}, {0, 1}, {1024, 4}, 16384));
  CHECK(HasLayout({5}, {0}, {128}, 512));
  CHECK(HasLayout({}, {}, {}, 512));
  CHECK_THROWS(HasLayout({-1}, {}, {}, 0), TF_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace runtime::cc

int main() {
  using namespace runtime::cc;
  const char* library = std::getenv("TPU_LIBRARY_PATH");
  if (library && std::filesystem::is_empty(library)) runtime::Skip("the toolchain has no libtpu");
  CHECK(TF_TpuIsCompilationEnabled());
  CompilesEveryOp();
  RefusesWhatCannotBeCompiled();
  ReportsLayouts();
  const Context context;
  CHECK(Holds(Neg({context, ""}, Floats({}, {1})), {}, {-1}));
}
