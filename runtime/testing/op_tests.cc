// Every op, on the device that the one argument names.
#include <climits>
#include <cmath>
#include <numeric>

#include "runtime/testing/eager.h"
#include "runtime/testing/skip.h"

namespace runtime::cc {
namespace {

template <typename T>
Handle Counting(const Dims& dims, T first = 0) {
  std::vector<T> values(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()));
  std::iota(values.begin(), values.end(), first);
  return Handle::Of(dims, values);
}

void Copies(const Scope& on) {
  const Handle tall = Counting<float>({1000, 3});  // a TPU stores this one by columns
  const Handle there = tall.To(on);
  CHECK(there.device() == WholeName(on.device));
  CHECK(Holds(there.To({on.context, "CPU:0"}), {1000, 3}, tall.values<float>()));
  CHECK(Holds(Floats({0, 2}, {}).To(on), {0, 2}, {}));

  const std::vector<Handle> both = IdentityN(on, {Floats({}, {1}), Vector({2, 3})});
  CHECK(Holds(Identity(on, both[0]), {}, {1}) && Holds<int>(both[1], {2}, {2, 3}));
  CHECK(Checked(TFE_TensorHandleBackingDeviceName, both[1].get()) == WholeName(on.device));
}

template <typename T>
void Broadcasts(const Scope& on) {
  const Handle column = Handle::Of<T>({2, 1}, {10, 20});
  const Handle row = Handle::Of<T>({3}, {1, -2, 3});
  CHECK(Holds<T>(AddV2(on, column, row), {2, 3}, {11, 8, 13, 21, 18, 23}));
  CHECK(Holds<T>(Sub(on, row, column), {2, 3}, {-9, -12, -7, -19, -22, -17}));
  CHECK(Holds<T>(Mul(on, row, Handle::Of<T>({}, {-2})), {3}, {-2, 4, -6}));
  CHECK(Holds<T>(Add(on, Counting<T>({2, 1, 2}), column), {2, 2, 2},
                 {10, 11, 20, 21, 12, 13, 22, 23}));
  CHECK(Holds<T>(AddV2(on, column, Handle::Of<T>({0}, {})), {2, 0}, {}));
  CHECK(Holds<T>(Neg(on, row), {3}, {-1, 2, -3}));
  CHECK(Holds<T>(Relu(on, row), {3}, {1, 0, 3}));
  CHECK(Holds<T>(ReluGrad(on, row, Counting<T>({3}, -1)), {3}, {0, 0, 3}));
}

template <typename T>
void MultipliesMatrices(const Scope& on) {
  const Handle a = Handle::Of<T>({2, 3}, {1, 2, 3, 4, 5, -6});
  CHECK(Holds<T>(MatMul(on, a, Handle::Of<T>({3, 1}, {1, 10, 100})), {2, 1}, {321, -546}));
  CHECK(Holds<T>(MatMul(on, a, a, false, true), {2, 2}, {14, -4, -4, 77}));
  CHECK(Holds<T>(MatMul(on, a, Handle::Of<T>({2, 1}, {1, 1}), true), {3, 1}, {5, 7, -3}));
  CHECK(Holds<T>(MatMul(on, a, Handle::Of<T>({1, 2}, {1, 10}), true, true), {3, 1}, {41, 52, -57}));
  CHECK(Holds<T>(MatMul(on, Counting<T>({2, 0}), Counting<T>({0, 1})), {2, 1}, {0, 0}));
}

template <typename T>
void SumsAndReshapes(const Scope& on) {
  const Handle cube = Counting<T>({2, 3, 2}).To(on);
  CHECK(Holds<T>(Sum(on, cube, Ints({}, {1})), {2, 2}, {6, 9, 24, 27}));
  CHECK(Holds<T>(Sum(on, cube, Vector({-1, 0}), true), {1, 3, 1}, {14, 22, 30}));
  CHECK(Holds<T>(Sum(on, cube, Vector({0, 1, 2}).To(on)), {}, {66}));
  CHECK(Holds<T>(Sum(on, cube, Vector({})), {2, 3, 2}, cube.values<T>()));
  CHECK(Holds<T>(Sum(on, Counting<T>({0, 2}), Vector({0})), {2}, {0, 0}));
  const Handle matrix = Reshape(on, cube, Vector({-1, 4}));
  CHECK(Holds<T>(matrix, {3, 4}, cube.values<T>()));
  CHECK(Holds<T>(Sum(on, matrix, Vector({1})), {3}, {6, 22, 38}));
}

void HandlesExtremes(const Scope& on) {
  CHECK(Holds<int>(AddV2(on, Vector({INT_MAX, -5}), Ints({}, {1})), {2}, {INT_MIN, -4}));
  CHECK(Holds<int>(Neg(on, Vector({INT_MIN})), {1}, {INT_MIN}));
  CHECK(std::isnan(Relu(on, Floats({}, {NAN})).values<float>()[0]));

  // More elements than a GPU's launch has threads.
  const int count = 3 << 20;
  const Handle negated = Neg(on, Counting<int>({count}));
  CHECK(Holds(Sub(on, Ints({}, {7}), negated), {count}, Counting<int>({count}, 7).values<int>()));
}

void RefusesWrongInputs(const Scope& on) {
  const Handle row = Floats({1, 2}, {1, 2});
  CHECK_THROWS(AddV2(on, row, Ints({}, {1})), TF_INVALID_ARGUMENT);
  CHECK_THROWS(MatMul(on, row, row), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Sum(on, row, Vector({2})), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Reshape(on, row, Vector({3})), TF_INVALID_ARGUMENT);
  CHECK(Contains(MessageOf([&] { Mul(on, row, Floats({3}, {1, 2, 3})); }), "[1,2] and [3]"));
}

void CallsFunctions(const Scope& on) {
  Graph graph;
  const TF_Output x = graph.Input(TF_FLOAT);
  const TF_Output squares = graph.Apply("Mul", {x, x});
  const TF_Output total = graph.Apply("Sum", {squares, graph.Constant(Vector({0}))}, "CPU:0");
  Checked(TFE_ContextAddFunction, on.context, graph.ToFunction("Norm", {squares, total}).get());
  const std::vector<Handle> results = Op(on, "Norm").Input(Floats({2}, {3, 4})).Run(2);
  CHECK(Holds(results[0], {2}, {9, 16}) && Holds(results[1], {}, {25}));
  CHECK(results[1].device() == WholeName(on.device));
  CHECK(Checked(TFE_TensorHandleBackingDeviceName, results[1].get()) == kCpu);
}

void RequireDevice(const Scope& on) {
  const std::string why_not = MessageOf([&] { Floats({}, {0}).To(on); });
  if (why_not.empty()) return;
  const char* setting = std::getenv("TFCI_GPU_ENABLE");
  const bool is_required = on.device != "GPU:0" || (setting && std::string(setting) == "1");
  if (!is_required && Contains(why_not, "there is no device")) Skip(why_not);
  std::fprintf(stderr, "this test needs its device, but %s\n", why_not.c_str());
  std::exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace runtime::cc

int main(int argc, char** argv) {
  using namespace runtime::cc;
  CHECK(argc == 2);
  for (bool is_async : {false, true}) {
    const Context context(is_async);
    const Scope on{context, argv[1]};
    RequireDevice(on);
    for (auto test : {Copies, Broadcasts<float>, Broadcasts<int>, MultipliesMatrices<float>,
                      MultipliesMatrices<int>, SumsAndReshapes<float>, SumsAndReshapes<int>,
                      HandlesExtremes, CallsFunctions}) {
      test(on);
    }
    if (!is_async) RefusesWrongInputs(on);
  }
}
