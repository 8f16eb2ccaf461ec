// Its two arguments are the components.
#include "runtime/c/extensions/parallel_device.h"

#include "runtime/testing/eager.h"

namespace runtime::cc {
namespace {

using Names = std::vector<const char*>;

Scope Register(TFE_Context* context, const std::string& name, const Names& components) {
  const Scope scope{context, WholeName(name)};
  Checked(TFE_RegisterParallelDevice, context, scope.device.c_str(), components.data(),
          components.size());
  return scope;
}

void PacksRunsAndUnpacks(const Scope& on, const Names& components) {
  const Handle x = TPUReplicatedInput(on, {Floats({2}, {1, 2}), Floats({2}, {10, 20})});
  CHECK(x.device() == on.device && x.dims() == Dims{2});
  const Scope anywhere{on.context, ""};
  const Handle total = Sum(anywhere, Mul(anywhere, x, Floats({}, {2})), Vector({0}), true);
  const std::vector<Handle> parts = TPUReplicatedOutput(anywhere, total, 2);
  CHECK(Holds(parts[0], {1}, {6}) && Holds(parts[1], {1}, {60}));
  CHECK(parts[0].device() == WholeName(components[0]));
  CHECK(parts[1].device() == WholeName(components[1]));

  const std::vector<Handle> both = IdentityN(anywhere, {x, Vector({7}).To(on)});
  CHECK(Holds<int>(TPUReplicatedOutput(on, both[1], 2)[1], {1}, {7}));

  Graph graph;
  const TF_Output negated = graph.Apply("Neg", {graph.Input(TF_FLOAT)});
  Checked(TFE_ContextAddFunction, on.context, graph.ToFunction("Negate", {negated}).get());
  const Handle called = Op(on, "Negate").Input(x).Run(1)[0];
  CHECK(Holds(TPUReplicatedOutput(on, called, 2)[1], {2}, {-10, -20}));
}

void Nests(const Scope& inner) {
  const Scope outer = Register(inner.context, "OUTER:0", {inner.device.c_str(), "CPU:0"});
  const Handle pair = TPUReplicatedInput(inner, {Floats({}, {1}), Floats({}, {2})});
  const Handle result = Neg(outer, TPUReplicatedInput(outer, {pair, Floats({}, {3})}));
  const std::vector<Handle> parts = TPUReplicatedOutput(outer, result, 2);
  CHECK(Holds(TPUReplicatedOutput(inner, parts[0], 2)[1], {}, {-2}) && Holds(parts[1], {}, {-3}));
  CHECK_THROWS(AddV2({inner.context, ""}, pair, result), TF_INVALID_ARGUMENT);
}

void Refuses(const Scope& on) {
  const Handle one = Floats({}, {1});
  const Handle ragged = TPUReplicatedInput(on, {one, Floats({2}, {1, 2})});
  CHECK_THROWS(ragged.dims(), TF_UNIMPLEMENTED);
  CHECK_THROWS(one.To(on).Resolve(), TF_UNIMPLEMENTED);
  CHECK_THROWS(Neg({on.context, "CPU:0"}, ragged), TF_UNIMPLEMENTED);
  CHECK_THROWS(TPUReplicatedInput(on, {one}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(TPUReplicatedInput(on, {one, Ints({}, {1})}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(TPUReplicatedOutput(on, ragged, 3), TF_INVALID_ARGUMENT);
  CHECK_THROWS(TPUReplicatedOutput({on.context, "CPU:0"}, one, 2)[0].dims(), TF_NOT_FOUND);
  const Context other;
  const Scope namesake = Register(other, "PARALLEL:0", {"CPU:0", "CPU:0", "CPU:0"});
  CHECK_THROWS(Neg(namesake, ragged), TF_INVALID_ARGUMENT);
  CHECK_THROWS(ragged.To(namesake), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Register(on.context, "OTHER:0", {}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Register(on.context, "OTHER:0", {"OTHER:0"}), TF_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace runtime::cc

int main(int argc, char** argv) {
  using namespace runtime::cc;
  CHECK(argc == 3);
  const Names components{argv[1], argv[2]};
  for (bool is_async : {false, true}) {
    auto context = std::make_unique<Context>(is_async);
    const Scope on = Register(*context, "PARALLEL:0", components);
    PacksRunsAndUnpacks(on, components);
    Nests(on);
    Refuses(on);

    const Handle orphan = Floats({}, {1}).To(on);
    context.reset();
    CHECK_THROWS(orphan.Resolve(), TF_FAILED_PRECONDITION);
  }
}
