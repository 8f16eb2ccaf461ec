// Every op on a device, with results that were worked out beforehand.
#include <climits>
#include <cmath>
#include <numeric>

#include "runtime/testing/op_tests.h"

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
}

// A narrower type would lose the last digit.
template <typename T>
void KeepsEveryDigit(const Scope& on) {
  const T large = int64_t{1} << 40;
  const Handle x = Handle::Of<T>({2}, {large, -large}), one = Handle::Of<T>({}, {1});
  CHECK(Holds<T>(AddV2(on, x, one), {2}, {large + 1, 1 - large}));
  CHECK(Holds<T>(Relu(on, x), {2}, {large, 0}));
  CHECK(Holds<Bool>(Less(on, x, one), {2}, {false, true}));
  CHECK(Holds<Bool>(Equal(on, x, Sub(on, x, one)), {2}, {false, false}));
}

void ComputesWithBools(const Scope& on) {
  const Handle column = Handle::Of<Bool>({2, 1}, {0, 1}), row = Handle::Of<Bool>({2}, {0, 1});
  CHECK(Holds<Bool>(LogicalAnd(on, column, row), {2, 2}, {0, 0, 0, 1}));
  CHECK(Holds<Bool>(LogicalOr(on, column, row), {2, 2}, {0, 1, 1, 1}));
  CHECK(Holds<Bool>(LogicalNot(on, Equal(on, column, row)), {2, 2}, {0, 1, 1, 0}));
  const Handle floats = Floats({3}, {-1, NAN, 2});
  CHECK(Holds<Bool>(Equal(on, floats, floats), {3}, {1, 0, 1}));
  CHECK(Holds<Bool>(Less(on, floats, Floats({}, {2})), {3}, {1, 0, 0}));
}

void FillsAndMeasures(const Scope& on) {
  const Handle filled = Fill(on, Vector({2, 1}), Floats({}, {7}));
  CHECK(Holds(filled, {2, 1}, {7, 7}));
  CHECK(Holds<int64_t>(Shape(on, filled, TF_INT64), {2}, {2, 1}));
  CHECK(Holds<int>(Fill(on, Shape(on, filled, TF_INT32), Ints({}, {-1})), {2, 1}, {-1, -1}));
}

void KeepsStringsOnTheCpu(const Scope& on) {
  const Handle there = Floats({2}, {1, 2.5}).To(on);
  const Handle text = StringFormat({on.context, ""}, {there}, "x = %s", 3);
  const auto* string = static_cast<TF_TString*>(Checked(TFE_TensorHandleDevicePointer, text.get()));
  CHECK(text.device() == kCpu && TF_StringGetDataPointer(string) == std::string("x = [1 2.5]"));
  if (on.device == "CPU:0") return;
  CHECK_THROWS(text.To(on), TF_UNIMPLEMENTED);
  CHECK_THROWS(Identity(on, text), TF_UNIMPLEMENTED);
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

Case InBothModes(const std::string& name, const std::vector<void (*)(const Scope&)>& tests) {
  return {"values/" + name, [=](const std::string& device) {
            for (bool is_async : {false, true}) {
              for (auto test : tests) test({Context(is_async), device});
            }
          }};
}

}  // namespace

std::vector<Case> KnownValueCases() {
  return {
      InBothModes("copies", {Copies}),
      InBothModes("broadcasts", {Broadcasts<float>, Broadcasts<int>}),
      InBothModes("matrices", {MultipliesMatrices<float>, MultipliesMatrices<int>}),
      InBothModes("sums", {SumsAndReshapes<float>, SumsAndReshapes<int>}),
      InBothModes("extremes", {HandlesExtremes, KeepsEveryDigit<double>, KeepsEveryDigit<int64_t>}),
      InBothModes("bools", {ComputesWithBools}),
      InBothModes("shapes", {FillsAndMeasures}),
      InBothModes("strings", {KeepsStringsOnTheCpu}),
      InBothModes("functions", {CallsFunctions}),
      {"values/refusals",
       [](const std::string& device) { RefusesWrongInputs({Context(), device}); }},
  };
}

}  // namespace runtime::cc
