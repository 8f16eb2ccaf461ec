#include "runtime/core/shape.h"

#include "runtime/core/tensor.h"
#include "runtime/testing/throws.h"

namespace runtime {

void CountsElements() {
  CHECK(ElementCount({}) == 1);
  CHECK(ElementCount({2, 3, 4}) == 24);
  CHECK(ElementCount({2, 0}) == 0);
}

void RefusesImpossibleShapes() {
  CHECK_THROWS(ElementCount({-1}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(ElementCount({int64_t{1} << 32, int64_t{1} << 32}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(ElementCount({0, int64_t{1} << 32, int64_t{1} << 32}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(ElementCount(Shape(kMaxRank + 1, 1)), TF_INVALID_ARGUMENT);
  CHECK_THROWS(ByteSize(TF_FLOAT, {int64_t{1} << 62}), TF_INVALID_ARGUMENT);
}

void Broadcasts() {
  CHECK((Broadcast({2, 3}, {}) == Shape{2, 3}));
  CHECK((Broadcast({3}, {2, 1}) == Shape{2, 3}));
  CHECK((Broadcast({1, 0}, {4, 1}) == Shape{4, 0}));
  CHECK_THROWS(Broadcast({2, 3}, {2}), TF_INVALID_ARGUMENT);
}

void KeepsWhatIsKnown() {
  CHECK((Broadcast({kUnknown, kUnknown, 1}, {4, 1, kUnknown}) == Shape{4, kUnknown, kUnknown}));
  CHECK((Merge(Shape{2, kUnknown}, Shape{kUnknown, 3}) == Shape{2, 3}));
  CHECK((Merge(std::nullopt, Shape{3}) == Shape{3}));
  CHECK_THROWS(Merge(Shape{2}, Shape{3}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Merge(Shape{2}, Shape{2, 1}), TF_INVALID_ARGUMENT);
}

}  // namespace runtime

int main() {
  runtime::CountsElements();
  runtime::RefusesImpossibleShapes();
  runtime::Broadcasts();
  runtime::KeepsWhatIsKnown();
}
