// What TF_TpuCompile would give to libtpu is a program that XLA's CPU plugin compiles.
#include "runtime/c/internal.h"
#include "runtime/tpu/every_op.h"
#include "runtime/tpu/plugin.h"
#include "runtime/tpu/stablehlo.h"

int main() {
  using namespace runtime::tpu;
  const auto client = Releasing(Call(Plugin().PJRT_Client_Create, [](auto&) {}).client,
                                Plugin().PJRT_Client_Destroy, &PJRT_Client_Destroy_Args::client);
  for (TF_DataType dtype : {TF_FLOAT, TF_INT32}) {
    const std::string text = Lower(*runtime::cc::EveryOp(dtype)->function, {{8, 16}, {16, 4}});
    const PJRT_Program program = AsProgram(text);
    const auto compiled = Call(Plugin().PJRT_Client_Compile, [&](auto& args) {
      args.client = client.get();
      args.program = &program;
      args.compile_options = kCompileOptions.data();
      args.compile_options_size = kCompileOptions.size();
    });
    CHECK(Releasing(compiled.executable, Plugin().PJRT_LoadedExecutable_Destroy,
                    &PJRT_LoadedExecutable_Destroy_Args::executable));
  }
}
