// Each op that a device runs, with each type, must give there exactly what it gives on the CPU.
#include <set>
#include <thread>

#include "runtime/kernels/kernels.h"
#include "runtime/testing/op_tests.h"

namespace runtime::cc {
namespace {

using Handles = std::vector<Handle>;

struct Size {
  int64_t rows, columns;
};

// It has more elements than a grid has threads, and ends in the middle of a block.
constexpr Size kLarge = {1031, 1033};
static_assert(kLarge.rows * kLarge.columns > kernels::kMaxBlocks * kernels::kThreadsInBlock);

// Small multiples of a quarter, whose sums and products are exact in any order.
template <typename T>
Handle SampleOf(const Dims& dims, uint32_t seed) {
  int64_t count = 1;
  for (int64_t size : dims) count *= size;
  std::vector<T> values(count);
  for (T *value = values.data(), *end = value + count; value < end; ++value) {
    seed = seed * 1664525 + 1013904223;
    const int number = static_cast<int>(seed >> 27) - 16;
    *value = std::is_same_v<T, Bool> ? number < 0 : std::is_integral_v<T> ? number : number / 4.0;
  }
  return Handle::Of(dims, values);
}

struct Type {
  const char* name;
  Handle (*sample)(const Dims& dims, uint32_t seed);
};

constexpr Type kTypes[] = {{"float", SampleOf<float>},
                           {"double", SampleOf<double>},
                           {"int32", SampleOf<int32_t>},
                           {"int64", SampleOf<int64_t>},
                           {"bool", SampleOf<Bool>}};

struct Call {
  const char* op;
  Handles inputs;
  const char* flag = nullptr;
};

// The outputs have about as many elements as the size.
std::vector<Call> Calls(const Type& type, Size size, uint32_t seed) {
  const auto [rows, columns] = size;
  const auto sample = [&](const Dims& dims) { return type.sample(dims, ++seed); };
  const Handle x = sample({rows, columns}), y = sample({rows, columns}), row = sample({columns});
  const Handle turned = Handle::Of<int64_t>({2}, {columns, rows});
  std::vector<Call> calls = {
      {"Identity", {x}},        {"IdentityN", {x, row}},
      {"Reshape", {x, turned}}, {"Fill", {turned, sample({})}},
      {"Shape", {x}},           {"Equal", {x, y}},
  };
  const std::vector<Call> logic = {
      {"LogicalAnd", {x, y}}, {"LogicalOr", {x, row}}, {"LogicalNot", {x}}};
  const std::vector<Call> arithmetic = {
      {"Add", {x, y}},
      {"AddV2", {sample({rows, 1}), row}},
      {"Sub", {row, x}},
      {"Mul", {x, y}},
      {"Neg", {x}},
      {"Relu", {x}},
      {"ReluGrad", {x, y}},
      {"Less", {x, row}},
      {"MatMul", {sample({3, rows}), sample({3, columns})}, "transpose_a"},
      {"MatMul", {x, sample({2, columns})}, "transpose_b"},
      {"Sum", {sample({rows, 2, columns}), Vector({1})}},
      {"Sum", {x, Vector({0})}, "keep_dims"},
  };
  for (const Call& call : x.dtype() == TF_BOOL ? logic : arithmetic) calls.push_back(call);
  return calls;
}

Handles Run(const Scope& on, const Call& call) {
  Op op(on, call.op);
  if (call.flag) op.Attr(call.flag, true);
  return op.Input(call.inputs).Run(call.inputs.size());
}

// Not by their bytes, since devices differ in the sign of a zero that they compute.
template <typename T>
int64_t FirstDifference(const TF_Tensor* a, const TF_Tensor* b) {
  const T *x = static_cast<T*>(TF_TensorData(a)), *y = static_cast<T*>(TF_TensorData(b));
  const int64_t count = TF_TensorByteSize(a) / sizeof(T);
  for (int64_t i = 0; i < count; ++i) {
    if (x[i] != y[i]) return i * sizeof(T) / TF_DataTypeSize(TF_TensorType(a));
  }
  return -1;
}

void Compare(const Scope& on, const Call& call) {
  const Handles outputs = Run(on, call), expected = Run({on.context, "CPU:0"}, call);
  CHECK(outputs.size() == expected.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TF_DataType dtype = expected[i].dtype();
    CHECK(outputs[i].device() == WholeName(on.device));
    CHECK(outputs[i].dtype() == dtype && outputs[i].dims() == expected[i].dims());
    const auto compare = dtype == TF_FLOAT    ? FirstDifference<float>
                         : dtype == TF_DOUBLE ? FirstDifference<double>
                                              : FirstDifference<uint8_t>;
    const int64_t at = compare(outputs[i].Resolve().get(), expected[i].Resolve().get());
    if (at < 0) continue;
    throw Error(TF_INTERNAL, std::string(call.op) + " differs from the CPU at element " +
                                 std::to_string(at) + " of " + std::to_string(outputs[i].size()));
  }
}

void CompareAll(const Scope& on, const Type& type, const std::vector<Size>& sizes, uint32_t seed) {
  for (Size size : sizes) {
    for (const Call& call : Calls(type, size, seed)) Compare(on, call);
  }
}

// Each thread has values of its own, so one that got another's result would differ.
void CompareFromThreads(const std::string& device, const Type& type) {
  for (bool is_async : {false, true}) {
    const Context context(is_async);
    std::vector<std::string> errors(4);
    std::vector<std::thread> threads;
    for (size_t i = 0; i < errors.size(); ++i) {
      threads.emplace_back([&, i] {
        const std::vector<Size> rounds(3, {17, 31});
        errors[i] = MessageOf([&] { CompareAll({context, device}, type, rounds, 100 * i); });
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const std::string& error : errors) {
      if (!error.empty()) throw Error(TF_INTERNAL, error);
    }
  }
}

void RequireEveryOp() {
  // A device has no kernel for these. A Const is a copy, which known_values.cc checks.
  std::set<std::string> covered = {"Const", "Placeholder", "StringFormat", "TPUReplicatedInput",
                                   "TPUReplicatedOutput"};
  for (const Type& type : kTypes) {
    for (const Call& call : Calls(type, {1, 1}, 0)) covered.insert(call.op);
  }
#define RUNTIME_OP(name, ...) CHECK(covered.count(#name));
#include "runtime/ops/definitions.inc"
#undef RUNTIME_OP
}

}  // namespace

std::vector<Case> AgainstCpuCases() {
  RequireEveryOp();
  std::vector<Case> cases;
  for (const Type& type : kTypes) {
    const auto on_sizes = [&type](const std::vector<Size>& sizes) {
      return [&type, sizes](const std::string& device) {
        CompareAll({Context(), device}, type, sizes, 0);
      };
    };
    const std::string name = type.name;
    cases.push_back({"empty/" + name, on_sizes({{0, 5}, {5, 0}})});
    cases.push_back({"large/" + name, on_sizes({kLarge})});
    cases.push_back({"threads/" + name,
                     [&type](const std::string& device) { CompareFromThreads(device, type); }});
  }
  return cases;
}

}  // namespace runtime::cc
