#include "runtime/tpu/compiler.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "runtime/tpu/layouts_extension.h"
#include "runtime/tpu/plugin.h"
#include "runtime/tpu/stablehlo.h"

namespace runtime::tpu {
namespace {

std::shared_ptr<PJRT_TopologyDescription> Topology(const std::string& name) {
  const auto made = Call(Plugin().PJRT_TopologyDescription_Create, [&](auto& args) {
    args.topology_name = name.data();
    args.topology_name_size = name.size();
  });
  return Releasing(made.topology, Plugin().PJRT_TopologyDescription_Destroy,
                   &PJRT_TopologyDescription_Destroy_Args::topology);
}

std::shared_ptr<PJRT_TopologyDescription> NamedTopology(const std::string& name) {
  RequireCompiler();
  try {
    // libtpu would take an empty name for this machine's own.
    if (name.empty()) throw InvalidArgument("it is empty");
    return Topology(name);
  } catch (const Error& error) {
    throw InvalidArgument("'" + name + "' is not a topology such as v5e:2x2: " + error.what());
  }
}

const LayoutsExtension& Layouts() {
  // As bytes, since a newer plugin has types that are beyond the header's enum.
  const PJRT_Extension_Type wanted = PJRT_Extension_Type_Layouts;
  for (const PJRT_Extension_Base* each = Plugin().extension_start; each; each = each->next) {
    if (std::memcmp(&each->type, &wanted, sizeof wanted) == 0 &&
        each->struct_size >= sizeof(LayoutsExtension)) {
      return *reinterpret_cast<const LayoutsExtension*>(each);
    }
  }
  throw Error(TF_UNIMPLEMENTED, "this libtpu does not report layouts");
}

// The numbers that follow `start`, with commas between them.
Shape NumbersAfter(const std::string& text, const std::string& start) {
  Shape numbers;
  if (text.find(start) == std::string::npos) return numbers;
  std::istringstream rest(text.substr(text.find(start) + start.size()));
  for (int64_t number; rest >> number;) {
    numbers.push_back(number);
    if (rest.get() != ',') break;
  }
  return numbers;
}

// XLA writes a layout as "{1,0:T(8,128)}": the order, then a tile that covers the innermost.
Layout ParseLayout(const std::string& text, TF_DataType dtype, const Shape& shape) {
  Layout layout{NumbersAfter(text, "{"), shape, 0};
  if (layout.minor_to_major.size() != shape.size()) {
    throw Error(TF_INTERNAL, "libtpu gave the layout " + text + " for " + ToString(shape));
  }
  Shape tile = NumbersAfter(text, "T(");
  std::reverse(tile.begin(), tile.end());
  Shape stored;  // where the tile has more dimensions than the tensor
  for (size_t i = 0; i < tile.size(); ++i) {
    int64_t& size =
        i < shape.size() ? layout.padded.at(layout.minor_to_major[i]) : stored.emplace_back(1);
    size = (size + tile[i] - 1) / tile[i] * tile[i];
  }
  stored.insert(stored.end(), layout.padded.begin(), layout.padded.end());
  layout.bytes = ByteSize(dtype, stored);
  return layout;
}

}  // namespace

void RequireCompiler() {
  Plugin();
  try {
    Topology("v4:2x2x1");
  } catch (const Error& error) {
    throw Error(TF_FAILED_PRECONDITION,
                std::string("the PJRT plugin does not compile for TPUs: ") + error.what());
  }
}

Program Compile(const std::string& topology, const Function& function,
                const std::vector<Shape>& inputs) {
  const auto target = NamedTopology(topology);
  const std::string stablehlo = Lower(function, inputs);
  const PJRT_Program program = AsProgram(stablehlo);
  const auto compiled = Call(Plugin().PJRT_Compile, [&](auto& args) {
    args.topology = target.get();
    args.program = &program;
    args.compile_options = kCompileOptions.data();
    args.compile_options_size = kCompileOptions.size();
  });
  const auto executable = Releasing(compiled.executable, Plugin().PJRT_Executable_Destroy,
                                    &PJRT_Executable_Destroy_Args::executable);
  const auto of_it = [&](auto& args) { args.executable = executable.get(); };
  const auto print = Call(Plugin().PJRT_Executable_Fingerprint, of_it);
  const auto bytes = Call(Plugin().PJRT_Executable_Serialize, of_it);
  const std::shared_ptr<PJRT_SerializedExecutable> owner(bytes.serialized_executable,
                                                         bytes.serialized_executable_deleter);
  return {{bytes.serialized_bytes, bytes.serialized_bytes_size},
          Hexadecimal({print.executable_fingerprint, print.executable_fingerprint_size})};
}

Layout LayoutOf(const std::string& topology, TF_DataType dtype, const Shape& shape) {
  const auto target = NamedTopology(topology);
  const auto chosen = Call(Layouts().of_topology, [&](auto& args) {
    args.topology = target.get();
    args.type = ElementType(dtype);
    args.dims = shape.data();
    args.num_dims = shape.size();
  });
  const auto layout =
      Releasing(chosen.layout, Layouts().destroy, &LayoutsExtension::DestroyArgs::layout);
  const auto written = Call(Layouts().serialize, [&](auto& args) { args.layout = layout.get(); });
  const std::shared_ptr<void> owner(written.owner, written.delete_owner);
  return ParseLayout({written.text, written.text_size}, dtype, shape);
}

}  // namespace runtime::tpu
