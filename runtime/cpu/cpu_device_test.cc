#include "runtime/cpu/cpu_device.h"

#include <algorithm>
#include <climits>

#include "runtime/testing/throws.h"

namespace runtime {

template <typename T>
Tensor Make(Shape shape, std::vector<T> values) {
  Tensor tensor(std::is_same_v<T, float> ? TF_FLOAT : TF_INT32, std::move(shape));
  std::copy(values.begin(), values.end(), tensor.data<T>());
  return tensor;
}

template <typename T>
bool Holds(const Tensor& tensor, const Shape& shape, std::vector<T> values) {
  return tensor.shape() == shape && std::equal(values.begin(), values.end(), tensor.data<T>());
}

Tensor Run(const char* name, std::vector<Tensor> inputs,
           std::map<std::string, Attribute> attributes = {}) {
  const Context context(std::make_unique<CpuDevice>());
  return context.Execute({&FindOp(name), std::move(inputs), std::move(attributes)});
}

void AddsAndMultipliesWithBroadcasting() {
  const Tensor column = Make<float>({2, 1}, {10, 20});
  const Tensor row = Make<float>({3}, {1, 2, 3});
  CHECK(Holds<float>(Run("Add", {column, row}), {2, 3}, {11, 12, 13, 21, 22, 23}));
  CHECK(Holds<float>(Run("Mul", {row, Make<float>({}, {-2})}), {3}, {-2, -4, -6}));
  CHECK(Holds<float>(Run("AddV2", {column, Make<float>({0}, {})}), {2, 0}, {}));
}

void WrapsIntegers() {
  const Tensor sum = Run("Add", {Make<int>({2}, {INT_MAX, -5}), Make<int>({}, {1})});
  CHECK(Holds<int>(sum, {2}, {INT_MIN, -4}));
}

void MultipliesMatrices() {
  const Tensor a = Make<int>({2, 3}, {1, 2, 3, 4, 5, -6});
  const Tensor b = Make<int>({3, 1}, {1, 10, 100});
  CHECK(Holds<int>(Run("MatMul", {a, b}), {2, 1}, {321, -546}));
  CHECK(Holds<int>(Run("MatMul", {a, a}, {{"transpose_b", true}}), {2, 2}, {14, -4, -4, 77}));
  const Tensor ones = Make<int>({2, 1}, {1, 1});
  CHECK(Holds<int>(Run("MatMul", {a, ones}, {{"transpose_a", true}}), {3, 1}, {5, 7, -3}));
}

void PassesIdentityThrough() {
  CHECK(Holds<int>(Run("Identity", {Make<int>({2}, {7, 8})}), {2}, {7, 8}));
}

void RefusesWrongInputs() {
  const Tensor matrix = Make<float>({1, 2}, {1, 2});
  CHECK_THROWS(Run("Add", {matrix}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Run("Add", {matrix, Make<int>({}, {1})}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Run("Identity", {matrix}, {{"T", TF_INT32}}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Run("MatMul", {matrix, matrix}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Run("MatMul", {matrix, Make<float>({2}, {1, 2})}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Run("Conv2D", {matrix}), TF_NOT_FOUND);
}

}  // namespace runtime

int main() {
  runtime::AddsAndMultipliesWithBroadcasting();
  runtime::WrapsIntegers();
  runtime::MultipliesMatrices();
  runtime::PassesIdentityThrough();
  runtime::RefusesWrongInputs();
}
